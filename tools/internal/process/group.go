// Package process runs child programs that cannot outlive their parent.
package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// Group is a set of children in a process group of their own.
//
// The group's leader is a shell that waits on a pipe from this process and then kills the group.
// The kernel closes that pipe however this process ends, so even kill -9 leaves nothing behind.
type Group struct {
	logDir   string
	leader   *exec.Cmd
	lifeline io.Closer

	mu       sync.Mutex
	children []*Process
	stopped  bool
}

// NewGroup starts an empty group whose children log to files in logDir.
func NewGroup(logDir string) (*Group, error) {
	if err := os.MkdirAll(logDir, 0o700); err != nil {
		return nil, err
	}
	leader := exec.Command("/bin/sh", "-c", "read _; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, fmt.Errorf("starting a process group: %w", err)
	}
	return &Group{logDir: logDir, leader: leader, lifeline: lifeline}, nil
}

// Start runs cmd in the group, with its output in a new file named after it. The file of an
// earlier child of that name is kept, with a number added.
func (g *Group) Start(name string, cmd *exec.Cmd) (*Process, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return nil, fmt.Errorf("starting %s: the process group has stopped", name)
	}
	path := filepath.Join(g.logDir, name+".log")
	if slices.ContainsFunc(g.children, func(earlier *Process) bool { return earlier.name == name }) {
		if err := os.Rename(path, fmt.Sprintf("%s.%d", path, len(g.children))); err != nil {
			return nil, err
		}
	}
	log, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	child := &Process{name: name, logPath: log.Name(), cmd: cmd, done: make(chan struct{})}
	go func() {
		child.err = cmd.Wait()
		close(child.done)
	}()
	g.children = append(g.children, child)
	return child, nil
}

// Stop kills every child and waits until all have gone.
func (g *Group) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return
	}
	g.stopped = true
	_ = g.lifeline.Close()
	_ = g.leader.Wait() // It ends by killing itself.
	for _, child := range g.children {
		child.Kill()
	}
}
