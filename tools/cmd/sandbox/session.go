package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kubectl"
)

var errNotRunning = errors.New("no sandbox is running; start one with `make sandbox`")

// session is the client of the background process that owns one folder's fleet.
type session struct {
	dir     string
	trainer bool
}

// control tells clients how to reach that process. Only its user can read the file.
type control struct {
	URL, Token, Kubectl string
	// Cloud is the endpoint of the emulated ML Diagnostics.
	Cloud string
}

func (s session) controlFile() string { return filepath.Join(s.dir, "control.json") }

// ownership is held by the background process for as long as it lives.
func (s session) ownership() *flock.Flock { return flock.New(filepath.Join(s.dir, "lock")) }

func (s session) kubeconfig(cluster string) string {
	return filepath.Join(s.dir, cluster+".kubeconfig")
}

// up starts the background process, unless one runs, and reports whether it did.
func (s session) up(ctx context.Context, out io.Writer) (started bool, err error) {
	if s.call(ctx, "ping", nil) == nil {
		return false, nil
	}
	self, err := os.Executable()
	if err != nil {
		return false, err
	}
	server := exec.Command(self, "serve", "--dir", s.dir, fmt.Sprint("--trainer=", s.trainer))
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Until it is told to stay, the server gives up when this pipe closes, as it does on Ctrl-C.
	leash, err := server.StdinPipe()
	if err != nil {
		return false, err
	}
	defer leash.Close()
	progress, err := server.StdoutPipe()
	if err != nil {
		return false, err
	}
	if err := server.Start(); err != nil {
		return false, err
	}
	defer context.AfterFunc(ctx, func() { _ = leash.Close() })()

	_, _ = io.Copy(out, progress) // It ends when the fleet is ready, or has failed and said why.
	if s.call(ctx, "ping", nil) != nil {
		_ = leash.Close()
		_ = server.Wait()
		return false, errors.New("the sandbox did not start")
	}
	_, err = io.WriteString(leash, "stay")
	return true, err
}

func (s session) down(ctx context.Context, out io.Writer) error {
	if err := s.call(ctx, "down", nil); errors.Is(err, errNotRunning) {
		fmt.Fprintln(out, "No sandbox is running.")
		return nil
	} else if err != nil {
		return err
	}
	lock := s.ownership()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for the sandbox to stop: %w", err)
	}
	fmt.Fprintf(out, "The sandbox has stopped. Its logs are in %s.\n", filepath.Join(s.dir, "logs"))
	return lock.Close()
}

func (s session) stage(ctx context.Context, cause v1alpha1.Cause, job string) error {
	return s.call(ctx, "stage", url.Values{"cause": {string(cause)}, "job": {job}})
}

func (s session) control() (c control, err error) {
	content, err := os.ReadFile(s.controlFile())
	if errors.Is(err, os.ErrNotExist) {
		return c, errNotRunning
	} else if err != nil {
		return c, err
	}
	// A file that a killed process left names a port that may be somebody else's by now.
	lock := s.ownership()
	defer lock.Close()
	if free, err := lock.TryRLock(); err == nil && free {
		return c, errNotRunning
	}
	return c, json.Unmarshal(content, &c)
}

func (s session) call(ctx context.Context, command string, arguments url.Values) error {
	_, err := s.ask(ctx, command, arguments)
	return err
}

func (s session) ask(ctx context.Context, command string, arguments url.Values) ([]byte, error) {
	c, err := s.control()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/"+command+"?"+arguments.Encode(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", c.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(answer)))
	}
	return answer, err
}

func (s session) envFile() string { return filepath.Join(s.dir, "env") }

// writeEnv gives a shell the three clusters as contexts, with kubectl and this program's folder on its PATH.
func (s session) writeEnv(kubectlPath string) error {
	self, err := os.Executable()
	dir, dirErr := filepath.Abs(s.dir)
	if err := errors.Join(err, dirErr); err != nil {
		return err
	}
	s.dir = dir
	return os.WriteFile(s.envFile(), fmt.Appendf(nil, "export KUBECONFIG=%s\nexport PATH=%s:\"$PATH\"\n",
		kubectl.ShellWord(strings.Join([]string{s.kubeconfig("manager"), s.kubeconfig("worker-a"), s.kubeconfig("worker-b")}, ":")),
		kubectl.ShellWord(filepath.Dir(self)+":"+filepath.Dir(kubectlPath))), 0o600)
}

func (s session) printUsage(out io.Writer) error {
	_, err := fmt.Fprintf(out, "The sandbox is ready. Its kubeconfigs are %s. To use them:\n  . %s\n  kubectl get multikueueclusters\nStop it with: make sandbox-down\n",
		s.kubeconfig("{manager,worker-a,worker-b}"), kubectl.ShellWord(s.envFile()))
	return err
}
