package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

// The range lies below the kernel's ephemeral ports, so no outgoing connection can take a port
// between its reservation and the child's bind.
const (
	firstPort = 15000
	portCount = 15000
	portTries = 100
)

// Ports hands out free loopback ports. Lock files keep concurrent sandboxes off each other's.
type Ports struct {
	lockDir string

	mu   sync.Mutex
	held []*flock.Flock
}

// NewPorts returns an allocator that keeps its locks in lockDir.
func NewPorts(lockDir string) *Ports {
	return &Ports{lockDir: lockDir}
}

// Reserve returns n ports that stay reserved until Release.
func (p *Ports) Reserve(n int) ([]int, error) {
	if err := os.MkdirAll(p.lockDir, 0o700); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var ports []int
	for range n * portTries {
		port := firstPort + rand.IntN(portCount)
		lock := flock.New(filepath.Join(p.lockDir, strconv.Itoa(port)))
		if locked, err := lock.TryLock(); err != nil || !locked {
			continue
		}
		p.held = append(p.held, lock)
		listener, err := net.Listen("tcp", Loopback(port))
		if err != nil {
			continue
		}
		_ = listener.Close()
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("found no free port on 127.0.0.1")
}

// Release gives up every reservation.
func (p *Ports) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, lock := range p.held {
		_ = os.Remove(lock.Path())
		_ = lock.Unlock()
	}
	p.held = nil
}

// Loopback returns the address of a port on 127.0.0.1.
func Loopback(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}
