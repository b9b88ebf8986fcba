package racetest

import (
	"fmt"
	"sync"
	"testing"
)

// Contend measures an operation on a shared structure from 1, 8 and 64 goroutines. Each measurement
// calls prepare for a new structure. The operation is told its goroutine, from 0, and how often
// that has called it before.
func Contend(b *testing.B, prepare func(*testing.B) (operation func(goroutine, round int))) {
	for _, goroutines := range []int{1, 8, Goroutines} {
		b.Run(fmt.Sprintf("goroutines=%d", goroutines), func(b *testing.B) {
			operation := prepare(b)
			b.ReportAllocs()
			b.ResetTimer()
			together(goroutines, func(goroutine int) {
				for round := 0; round*goroutines+goroutine < b.N; round++ {
					operation(goroutine, round)
				}
			})
		})
	}
}

// Names returns a name for each goroutine of a benchmark.
func Names[Name ~string]() []Name {
	names := make([]Name, Goroutines)
	for i := range names {
		names[i] = Name(fmt.Sprint("name-", i))
	}
	return names
}

// together releases the goroutines at once, and waits for them.
func together(goroutines int, work func(goroutine int)) {
	var running sync.WaitGroup
	start := make(chan struct{})
	for goroutine := range goroutines {
		running.Go(func() {
			<-start
			work(goroutine)
		})
	}
	close(start)
	running.Wait()
}
