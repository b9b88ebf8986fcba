package sandbox

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/tools/internal/process"
)

const (
	// maxSteps is how much of a log is left after its rotation.
	maxSteps   = 1000
	followPoll = 500 * time.Millisecond
)

// ServeLogs answers the API server's requests for logs, as every node's kubelet. A container prints a
// step each second, and its pod's LogAnnotation as it ends.
func (c *Cluster) ServeLogs() error {
	listener, err := net.Listen("tcp", process.Loopback(c.kubeletPort))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", c.serveLog)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		_ = server.ServeTLS(listener, c.sandbox.path("pki", "tls.crt"), c.sandbox.path("pki", "tls.key"))
	}()
	c.sandbox.mu.Lock()
	defer c.sandbox.mu.Unlock()
	c.sandbox.kubelets = append(c.sandbox.kubelets, server)
	return nil
}

func (c *Cluster) serveLog(w http.ResponseWriter, r *http.Request) {
	key, container := client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}, r.PathValue("container")
	since, _ := time.Parse(time.RFC3339, r.FormValue("sinceTime"))
	for first := true; ; first = false {
		var pod corev1.Pod
		if err := c.Client.Get(r.Context(), key, &pod); err != nil {
			if first {
				http.Error(w, fmt.Sprintf("pod %q does not exist", key.Name), http.StatusNotFound)
			}
			return
		}
		// A kubelet removes a deleted pod's containers once they have stopped, although a finalizer may keep the pod.
		if first && pod.DeletionTimestamp != nil && (pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded) {
			fmt.Fprint(w, "unable to retrieve container logs for containerd://"+pod.UID)
			return
		}
		lines, ended := logOf(&pod, container, r.FormValue("previous") == "true")
		if n, err := strconv.Atoi(r.FormValue("tailLines")); err == nil && first && n < len(lines) {
			since, lines = lines[len(lines)-n-1].at.Add(1), lines[len(lines)-n:]
		}
		for _, line := range slices.DeleteFunc(lines, func(l logLine) bool { return l.at.Before(since) }) {
			if since = line.at.Add(1); r.FormValue("timestamps") == "true" {
				fmt.Fprint(w, line.at.UTC().Format(time.RFC3339Nano), " ")
			}
			fmt.Fprintln(w, line.text)
		}
		if ended || r.FormValue("follow") != "true" || http.NewResponseController(w).Flush() != nil {
			return
		}
		time.Sleep(followPoll)
	}
}

type logLine struct {
	at   time.Time
	text string
}

func logOf(pod *corev1.Pod, container string, previous bool) (lines []logLine, ended bool) {
	i := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == container })
	if i < 0 {
		return nil, false
	}
	state := pod.Status.ContainerStatuses[i].State
	if previous {
		state = pod.Status.ContainerStatuses[i].LastTerminationState
	}
	from, until := pod.CreationTimestamp.Time, time.Now()
	if state.Terminated != nil {
		until = state.Terminated.FinishedAt.Time
	}
	steps := int(until.Sub(from) / time.Second)
	for step := max(0, steps-maxSteps); step <= steps; step++ {
		lines = append(lines, logLine{from.Add(time.Duration(step) * time.Second), fmt.Sprintf("step %d loss %.4f", step, 4/float64(step+1))})
	}
	if state.Terminated == nil {
		return lines, false
	}
	// Each read has to give a line the same time, which is after any step that a follower was shown.
	for i, text := range slices.Collect(strings.Lines(pod.Annotations[LogAnnotation])) {
		lines = append(lines, logLine{until.Add(2*time.Second + time.Duration(i)), strings.TrimSuffix(text, "\n")})
	}
	return lines, true
}
