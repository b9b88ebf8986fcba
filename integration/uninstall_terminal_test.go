package integration

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

const (
	question = "Type yes to go on: "
	// What a terminal takes for Ctrl-C and Ctrl-D.
	interrupt, endOfFile = "\x03", "\x04"
)

// onTerminal runs a command on a pseudo-terminal, and types the keys once it asks. It returns what
// the terminal showed.
func onTerminal(t *testing.T, cmd *exec.Cmd, keys string) (string, error) {
	t.Helper()
	terminal, err := pty.Start(cmd)
	must(t, err)
	defer terminal.Close()
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	var shown strings.Builder
	for screen := bufio.NewReader(terminal); ; {
		next, err := screen.ReadByte()
		if err != nil { // Linux reports the command's exit as an I/O error.
			return shown.String(), cmd.Wait()
		}
		if shown.WriteByte(next); strings.HasSuffix(shown.String(), question) {
			_, err := terminal.WriteString(keys)
			must(t, err)
		}
	}
}

func (p *packaging) uninstallAsks(t *testing.T) {
	must(t, p.b.Install(runhub, "worker"))
	installed := func() string {
		return p.accessObjects(t, p.b) + p.kubectl(t, p.b, "get", "crds", "-o", "name", "-l", "app.kubernetes.io/part-of=runhub")
	}
	before := installed()
	for _, tc := range []struct {
		name, flags, keys string
		asks, fails       bool
	}{
		{"Enter", "--delete-history", "\n", true, true},
		{"Ctrl-C", "--delete-history --force", interrupt, true, true},
		{"Ctrl-D", "--delete-history", endOfFile, true, true},
		{"a dry run", "--delete-history --dry-run", "no\n", false, false},
	} {
		shown, err := onTerminal(t, p.cli(p.b, strings.Fields("uninstall "+tc.flags)...), tc.keys)
		must(t, equal(tc.name+" is asked for, and fails:\n"+shown,
			[]bool{strings.Contains(shown, question), err != nil, strings.Contains(shown, "nothing was changed")}, []bool{tc.asks, tc.fails, tc.fails}))
		must(t, equal("what is installed after "+tc.name, installed(), before))
	}

	for _, tc := range []struct {
		flags, keys string
		asks        bool
	}{{"", "no\n", false}, {"--delete-history", "yes\n", true}, {"--delete-history --yes", "no\n", false}} {
		must(t, p.b.Install(runhub, "worker"))
		shown, err := onTerminal(t, p.cli(p.b, strings.Fields("uninstall "+tc.flags)...), tc.keys)
		must(t, equal("uninstall "+tc.flags+" asks, and fails:\n"+shown, []bool{strings.Contains(shown, question), err != nil}, []bool{tc.asks, false}))
		must(t, equal("nothing is left after uninstall "+tc.flags, installed() == "", tc.flags != ""))
	}
}
