// Package link is a TCP relay on loopback that can be cut, hung and restored.
package link

import (
	"io"
	"net"
	"sync"
)

type state int

const (
	up state = iota
	cut
	hung
	closed
)

// Link relays one client's connections to one server.
type Link struct {
	listener net.Listener
	target   string
	relays   sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	state   state
	conns   map[net.Conn]struct{}
}

// New starts a relay to the address target.
func New(target string) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Link{listener: listener, target: target, conns: map[net.Conn]struct{}{}}
	l.changed = sync.NewCond(&l.mu)
	l.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.relays.Go(func() { l.relay(client) })
		}
	})
	return l, nil
}

// Addr is the address that the client dials.
func (l *Link) Addr() string { return l.listener.Addr().String() }

// Cut drops every connection, and each new one, as a server that is down does.
func (l *Link) Cut() { l.enter(cut) }

// Hang keeps connections open and accepts new ones, but passes no data.
func (l *Link) Hang() { l.enter(hung) }

// Restore ends a cut or a hang. Data held by a hang is delivered.
func (l *Link) Restore() { l.enter(up) }

// Close stops the relay for good.
func (l *Link) Close() {
	l.enter(closed)
	_ = l.listener.Close()
	l.relays.Wait()
}

func (l *Link) enter(next state) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == closed {
		return
	}
	l.state = next
	if next == cut || next == closed {
		for conn := range l.conns {
			_ = conn.Close()
		}
	}
	l.changed.Broadcast()
}

func (l *Link) relay(client net.Conn) {
	defer l.drop(client)
	if !l.admit(client) {
		return
	}
	server, err := net.Dial("tcp", l.target)
	if err != nil {
		return
	}
	defer l.drop(server)
	if !l.admit(server) {
		return
	}
	l.relays.Go(func() {
		_, _ = io.Copy(valve{l, server}, client)
		l.drop(server)
	})
	_, _ = io.Copy(valve{l, client}, server)
}

func (l *Link) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[conn] = struct{}{}
	return l.state == up || l.state == hung
}

func (l *Link) drop(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, conn)
	_ = conn.Close()
}

func (l *Link) waitWhileHung() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.state == hung {
		l.changed.Wait()
	}
}

// valve is a writer that blocks while its link hangs.
type valve struct {
	link *Link
	to   io.Writer
}

func (v valve) Write(p []byte) (int, error) {
	v.link.waitWhileHung()
	return v.to.Write(p)
}
