package lease

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// server holds one Lease, with the API server's optimistic locking.
type server struct {
	mu      sync.Mutex
	record  resourcelock.LeaderElectionRecord
	version int // Zero until it is created.
}

func (s *server) serve(request func(*server) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return request(s)
}

func (s *server) handTo(holder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.HolderIdentity = holder
	s.version++
}

func (s *server) holder() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record.HolderIdentity
}

// hub is a Lease on the bubble's clock, and its lock.
type hub struct {
	*Lease
	server *server
	name   string
	stop   func()

	hung    atomic.Bool
	terms   atomic.Int32
	version int // The last one read or written.
}

func (h *hub) Identity() string   { return h.name }
func (h *hub) Describe() string   { return h.name }
func (h *hub) RecordEvent(string) {}

func (h *hub) request(ctx context.Context, do func(*server) error) error {
	ctx, cancel := context.WithTimeout(ctx, RenewDeadline/2) // As controller-runtime's lock does.
	defer cancel()
	if h.hung.Load() {
		<-ctx.Done()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return h.server.serve(do)
}

func (h *hub) Get(ctx context.Context) (record *resourcelock.LeaderElectionRecord, raw []byte, err error) {
	err = h.request(ctx, func(s *server) (err error) {
		if s.version == 0 {
			return apierrors.NewNotFound(schema.GroupResource{}, "lease")
		}
		record, h.version = new(s.record), s.version
		raw, err = json.Marshal(record)
		return err
	})
	return record, raw, err
}

func (h *hub) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return h.Update(ctx, record)
}

func (h *hub) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return h.request(ctx, func(s *server) error {
		if h.version != s.version {
			return errors.New("conflict")
		}
		s.version++
		s.record, h.version = record, s.version
		return nil
	})
}

func (s *server) start(t *testing.T, name string) *hub {
	h := &hub{server: s, name: name}
	h.Lease = New(h, logr.Discard())
	h.OnAcquire(func() {
		if !h.Held() {
			t.Errorf("%s is told of a term that it does not hold", name)
		}
		h.terms.Add(1)
	})
	ctx, cancel := context.WithCancel(logr.NewContext(t.Context(), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() {
		if err := h.Start(ctx); err != nil || ctx.Err() == nil {
			t.Errorf("%s stopped campaigning: %v", name, err)
		}
	})
	h.stop = func() { cancel(); running.Wait() }
	t.Cleanup(h.stop)
	synctest.Wait()
	return h
}

// within reports whether a condition comes to hold in that much of the bubble's time.
func within(limit time.Duration, condition func() bool) bool {
	for end := time.Now().Add(limit); time.Now().Before(end); <-time.After(100 * time.Millisecond) {
		if synctest.Wait(); condition() {
			return true
		}
	}
	return false
}

func TestElection(t *testing.T) {
	for name, scenario := range map[string]func(t *testing.T, s *server, leader, standby *hub){
		"the leader stays": func(t *testing.T, _ *server, leader, standby *hub) {
			if within(time.Minute, func() bool { return !leader.Held() || standby.Held() }) || leader.terms.Load() != 1 || standby.terms.Load() != 0 {
				t.Error("the Lease moved")
			}
		},
		"a leader that stops hands over before the Lease expires": func(t *testing.T, _ *server, leader, standby *hub) {
			leader.stop()
			if leader.Held() || !within(duration/2, standby.Held) {
				t.Error("the Lease was not handed over")
			}
		},
		"a standby that stops leaves the Lease alone": func(t *testing.T, s *server, _, standby *hub) {
			standby.stop()
			if got := s.holder(); got != "leader" {
				t.Errorf("the holder is %q", got)
			}
		},
		"a leader that stops does not evict a successor that it has yet to notice": func(t *testing.T, s *server, leader, _ *hub) {
			s.handTo("successor")
			leader.stop()
			if got := s.holder(); got != "successor" {
				t.Errorf("the holder is %q", got)
			}
		},
		"a leader that is cut off stops in good time": func(t *testing.T, _ *server, leader, _ *hub) {
			leader.hung.Store(true)
			start := time.Now()
			if leader.stop(); time.Since(start) > retryPeriod {
				t.Errorf("it took %s", time.Since(start))
			}
		},
		"a leader that is cut off stands by before the Lease expires, and can lead again": func(t *testing.T, _ *server, leader, standby *hub) {
			leader.hung.Store(true)
			if !within(duration, func() bool { return !leader.Held() }) || standby.Held() {
				t.Fatal("its term outlasts the Lease")
			}
			leader.hung.Store(false)
			standby.stop()
			if !within(time.Minute, leader.Held) || leader.terms.Load() != 2 {
				t.Errorf("held: %t, after %d terms", leader.Held(), leader.terms.Load())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{}
				leader, standby := s.start(t, "leader"), s.start(t, "standby")
				if !leader.Held() || standby.Held() {
					t.Fatal("the first hub does not lead alone")
				}
				scenario(t, s, leader, standby)
			})
		})
	}
}

func TestWithoutALockItIsHeldWhileItRuns(t *testing.T) {
	l, terms := New(nil, logr.Discard()), 0
	l.OnAcquire(func() { terms++ })
	ctx, cancel := context.WithCancel(t.Context())
	before := l.Held()
	err := l.Start(ctx)
	during := l.Held()
	cancel()
	if err != nil || before || !during || l.Held() || terms != 1 {
		t.Errorf("held before: %t, during: %t, after: %t; %d terms; error %v", before, during, l.Held(), terms, err)
	}
}
