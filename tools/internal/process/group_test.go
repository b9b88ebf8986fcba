package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const parentLogDirEnv = "PROCESS_TEST_PARENT_LOG_DIR"

// TestMain doubles as the parent that TestChildrenEndWithTheirParent signals.
func TestMain(m *testing.M) {
	logDir := os.Getenv(parentLogDirEnv)
	if logDir == "" {
		goleak.VerifyTestMain(m)
	}
	group, err := NewGroup(logDir)
	if err != nil {
		panic(err)
	}
	child := exec.Command("sleep", "120")
	child.ExtraFiles = []*os.File{os.Stdout}
	if _, err := group.Start("sleeper", child); err != nil {
		panic(err)
	}
	fmt.Println("started")
	_, _ = io.Copy(io.Discard, os.Stdin)
	group.Stop()
}

func TestChildrenEndWithTheirParent(t *testing.T) {
	// A shell starts a background job with SIGINT ignored. Only a handler here keeps the parent from inheriting that.
	_, restore := signal.NotifyContext(t.Context(), os.Interrupt)
	defer restore()
	for name, signal := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "kill -9": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			// The child inherits this pipe, so it reaches EOF only when the child has gone.
			output, input, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer output.Close()
			parent := exec.Command(os.Args[0])
			parent.Env = append(os.Environ(), parentLogDirEnv+"="+t.TempDir())
			parent.Stdout = input
			if _, err := parent.StdinPipe(); err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(parent.Start(), input.Close(), output.SetDeadline(time.Now().Add(time.Minute))); err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewReader(output)
			if _, err := lines.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			if err := parent.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			_ = parent.Wait()
			if _, err := io.ReadAll(lines); err != nil {
				t.Errorf("the child outlived its parent: %v", err)
			}
		})
	}
}

func TestARestartKeepsTheEarlierLog(t *testing.T) {
	dir := t.TempDir()
	group, err := NewGroup(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer group.Stop()
	for _, word := range []string{"first", "second"} {
		child, err := group.Start("hub", exec.Command("echo", word))
		if err != nil {
			t.Fatal(err)
		}
		<-child.done
	}
	for file, want := range map[string]string{"hub.log.1": "first\n", "hub.log": "second\n"} {
		if got, err := os.ReadFile(filepath.Join(dir, file)); string(got) != want {
			t.Errorf("%s has %q (%v), want %q", file, got, err, want)
		}
	}
}

func TestAwaitQuotesTheLogOfAProcessThatEnded(t *testing.T) {
	group, err := NewGroup(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer group.Stop()
	child, err := group.Start("broken", exec.Command("sh", "-c", "echo address in use; exit 3"))
	if err != nil {
		t.Fatal(err)
	}
	err = child.Await(t.Context(), func(context.Context) error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "address in use") || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("got %v, want the exit status and the log", err)
	}
}
