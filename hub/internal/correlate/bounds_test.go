package correlate_test

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// churn makes attempts of one second each.
func (w *world) churn(cluster string, count int) {
	w.t.Helper()
	w.inFlux = true // One check at the end will do.
	for range count {
		w.createCopy(cluster, resumed, ready)
		w.remove(cluster)
	}
	w.inFlux = false
	w.checkAtRest()
}

func (w *world) wantNumbers(head []int32, from, to int32) {
	w.t.Helper()
	for n := from; n <= to; n++ {
		head = append(head, n)
	}
	var got []int32
	for _, a := range w.status().Attempts {
		got = append(got, a.Number)
	}
	w.want("attempt numbers", head, got)
}

func TestTrimming(t *testing.T) {
	scenarios{
		"keeps the first and the latest, and totals for the rest": func(w *world) {
			w.enqueue()
			w.churn(workerA, 32)
			w.wantNumbers(nil, 1, 32)
			second, fourth := w.status().Attempts[1], w.status().Attempts[3]
			w.churn(workerA, 3)
			w.wantNumbers([]int32{1}, 5, 35)
			w.want("totals", v1alpha1.Totals{
				Attempts: 35, Trimmed: v1alpha1.TrimmedAttempts{
					Attempts: 3, Seconds: 3, From: second.StartedAt, Until: fourth.EndedAt, Through: *fourth.CreatedAt,
					Devices: []v1alpha1.DeviceTime{{Name: "tpu-v5p-slice", Class: v1alpha1.DeviceAccelerator, Seconds: 3 * 256}},
				},
			}, w.status().Totals)
		},
		"keeps an open attempt, and still follows it": func(w *world) {
			w.enqueue()
			w.churn(workerA, 1)
			w.createCopy(workerB, active)
			w.churn(workerA, 33)
			w.wantNumbers([]int32{1, 2}, 6, 35)
			w.remove(workerB)
			w.want("its end", v1alpha1.EndDeleted, w.status().Attempts[1].EndReason)
		},
		"keeps the deciding attempt": func(w *world) {
			w.enqueue()
			w.churn(workerA, 1)
			w.runOn(workerB)
			w.complete(workerB)
			w.unnoticed(func() { w.churn(workerA, 33) })
			w.wantNumbers([]int32{1, 2}, 6, 35)
		},
		"does not count a trimmed attempt again, whose copy is still there": func(w *world) {
			w.enqueue()
			w.churn(workerA, 1)
			w.createCopy(workerB, resumed, w.failed)
			w.churn(workerA, 31)
			w.wantNumbers([]int32{1}, 3, 33)
		},
		"holds even open attempts to the schema's limit": func(w *world) {
			w.enqueue()
			w.hub.readsHang = true
			w.unnoticed(func() {
				for range 66 {
					w.createCopy(workerA, resumed, ready) // No deletion is ever seen.
				}
			})
			w.wantNumbers([]int32{1}, 4, 66)
			w.want("untimed", int32(2), w.status().Totals.Trimmed.Untimed)
		},
	}.play(t)
}

func TestRetention(t *testing.T) {
	wantExpiryAfter := func(w *world, d time.Duration) {
		w.t.Helper()
		w.wait(w.status().EndedAt.Add(d - time.Second).Sub(w.now))
		w.want("runs just before", 1, len(w.runs))
		w.wait(time.Second)
		w.want("runs", 0, len(w.runs))
	}
	scenarios{
		"counts from the end, and a terminal JobSet is not recorded again": func(w *world) {
			w.launch(workerA)
			w.wait(2 * retention)
			w.complete(workerA)
			wantExpiryAfter(w, retention)
			w.wantNoWrite(func() {
				w.hub.start(workerA, workerB)
				w.wait(time.Minute)
			})
		},
		"of a deleted JobSet": func(w *world) {
			w.launch(workerA)
			w.deleteSource()
			w.remove(workerA)
			wantExpiryAfter(w, retention)
		},
		"waits a week for an attempt that is still open": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.complete(workerA)
			wantExpiryAfter(w, retention+7*day)
		},
		"waits for a JobSet that is neither gone nor terminal": func(w *world) {
			w.enqueue()
			w.finishWorkload("FailedToStart")
			w.wait(2 * retention)
			w.wantRun("Failed/FailedToStart")
			w.remove(manager)
			w.want("runs", 0, len(w.runs))
			w.wantNoWrite(func() { w.wait(time.Minute) })
		},
		"no run is made for a JobSet that ended too long ago": func(w *world) {
			w.hub.stop()
			w.launch(workerA)
			w.complete(workerA)
			w.wait(retention)
			w.wantNoWrite(func() {
				w.hub.start(workerA, workerB)
				w.wait(time.Minute)
			})
		},
	}.play(t)
}
