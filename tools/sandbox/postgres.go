package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"

	"runhub.dev/runhub/tools/internal/link"
)

// Postgres is a real server on loopback.
type Postgres struct {
	// Link is the way of its clients to it.
	Link *Link
	// Password is what no log may show.
	Password string

	sandbox      *Sandbox
	bin, address string
	process      *Process
}

// StartPostgres installs PostgreSQL on first use, and starts the sandbox's only server. That has the
// databases which an earlier sandbox left in the same folder.
func (s *Sandbox) StartPostgres(ctx context.Context) (p *Postgres, err error) {
	p = &Postgres{sandbox: s, Password: rand.Text()}
	if p.bin, err = s.installer.Postgres(ctx); err != nil {
		return nil, err
	}
	if p.address, err = s.FreeAddress(); err != nil {
		return nil, err
	}
	if p.Link, err = link.New(p.address); err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.links[linkEnds{cluster: "postgres"}] = p.Link
	s.mu.Unlock()
	passwordFile := s.path("postgres", "password")
	if _, err := os.Stat(s.path("postgres", "data", "postmaster.opts")); err == nil {
		password, err := os.ReadFile(passwordFile)
		p.Password = string(password)
		return p, errors.Join(err, p.Start(ctx))
	}
	if err := errors.Join(os.RemoveAll(s.path("postgres")), writeFile(passwordFile, []byte(p.Password))); err != nil {
		return nil, err
	}
	if out, err := p.command("initdb", "--username=runhub", "--pwfile="+passwordFile, "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %s", err, out)
	}
	return p, p.Start(ctx)
}

// command runs one of the server's programs. They refuse to run as root, so root gives them a user namespace.
func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	args = append([]string{filepath.Join(p.bin, program), "-D", p.sandbox.path("postgres", "data")}, args...)
	if os.Geteuid() == 0 {
		args = append([]string{"unshare", "--user", "--map-user=65534", "--map-group=65534"}, args...)
	}
	return p.sandbox.Command(args[0], args[1:]...)
}

// Stop ends the server at once, without a checkpoint, as a crash would.
func (p *Postgres) Stop() error {
	if err := syscall.Kill(p.process.PID(), syscall.SIGQUIT); err != nil {
		return err
	}
	<-p.process.Done()
	return nil
}

// Start undoes Stop, and waits until the server takes connections.
func (p *Postgres) Start(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	host, port, _ := net.SplitHostPort(p.address)
	args := []string{"-h", host, "-p", port, "-k", "", "-F", "-c", "dynamic_shared_memory_type=mmap", "-c", "shared_buffers=16MB"}
	if p.sandbox.benchmark != nil {
		args = append(args, "-c", "shared_buffers=1GB", "-c", "max_wal_size=4GB")
	}
	if p.process, err = p.sandbox.Run("postgres", p.command("postgres", args...)); err != nil {
		return err
	}
	return p.process.Await(ctx, func(ctx context.Context) error { return p.exec(ctx, "SELECT 1") })
}

func (p *Postgres) url(address, database string) string {
	return fmt.Sprintf("postgres://runhub:%s@%s/%s?sslmode=disable", p.Password, address, database)
}

func (p *Postgres) exec(ctx context.Context, statement string) error {
	connection, err := pgx.Connect(ctx, p.url(p.address, "postgres"))
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	_, err = connection.Exec(ctx, statement)
	return err
}

// NewDatabase makes an empty one, and returns a file with its URL.
func (p *Postgres) NewDatabase(ctx context.Context) (urlFile string, err error) {
	return p.Database(ctx, "runhub_"+strings.ToLower(rand.Text()), true)
}

// Database returns a file with the URL of the database of that name. If it is to be empty, it is made anew.
func (p *Postgres) Database(ctx context.Context, name string, empty bool) (urlFile string, err error) {
	if empty {
		if err := errors.Join(p.exec(ctx, "DROP DATABASE IF EXISTS "+name), p.exec(ctx, "CREATE DATABASE "+name)); err != nil {
			return "", err
		}
	}
	urlFile = p.sandbox.path("postgres", name)
	return urlFile, writeFile(urlFile, []byte(p.url(p.Link.Addr(), name)+"\n"))
}
