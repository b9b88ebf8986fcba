package page

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// liveLines and liveBytes limit how much of a live log is shown.
const liveLines, liveBytes = 300, 256 << 10

type logsView struct {
	frame
	Run     *v1alpha1.MLRun
	Attempt *v1alpha1.Attempt
	// Containers are those of a live attempt, each as POD/CONTAINER. Live is the log of the Chosen one.
	Containers   []string
	Chosen, Live string
	// NoLive says why there is no live log.
	NoLive string
	Kept   lastLines
}

// lastLines are some tails, or why there are none.
type lastLines struct {
	Tails []spoke.Tail
	None  string
}

func (v visit) tailsOf(run *v1alpha1.MLRun, a *v1alpha1.Attempt) (kept lastLines) {
	list, err := api.Get[api.TailList](v.Context(), v.source, api.AttemptPath(run, a)+"/tails", nil)
	switch kept.Tails = list.Items; {
	case err != nil:
		kept.None = err.Error()
	case a.Open():
		kept.None = "no container has failed so far"
	default:
		kept.None = "no lines are kept of this attempt's end: no container had started, its worker had no spoke that keeps them, or they are past their retention"
	}
	return kept
}

// logs serves the view of an attempt's logs. It does not stream: the page's script reloads it, like every other view.
func (v visit) logs() {
	run, f := v.findRun()
	if run == nil {
		return
	}
	view := logsView{frame: f, Run: run, Attempt: run.Status.Canonical()}
	if i := slices.IndexFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return fmt.Sprint(a.Number) == f.State.Get("attempt") }); i >= 0 {
		view.Attempt = &run.Status.Attempts[i]
	}
	if a := view.Attempt; a != nil {
		view.Kept = v.tailsOf(run, a)
		slices.Reverse(view.Kept.Tails)
		if !a.Open() {
			view.NoLive = "the attempt has ended"
		} else if err := v.readLive(&view); err != nil {
			view.NoLive = err.Error()
		}
	}
	render(v.w, http.StatusOK, v.views.logs, view)
}

func (v visit) readLive(view *logsView) error {
	path := api.AttemptPath(view.Run, view.Attempt) + "/pods"
	pods, err := api.Get[api.PodList](v.Context(), v.source, path, nil)
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		for _, container := range slices.Backward(pod.Status.ContainerStatuses) { // Init containers are listed first.
			view.Containers = append(view.Containers, pod.Name+"/"+container.Name)
		}
	}
	if len(view.Containers) == 0 {
		return errors.New("no container has started yet")
	}
	view.Chosen = view.Containers[max(0, slices.Index(view.Containers, view.State.Get("container")))]
	pod, container, _ := strings.Cut(view.Chosen, "/")
	log, err := v.source.Open(v.Context(), path+"/"+url.PathEscape(pod)+"/log", url.Values{
		"container": {container}, "tailLines": {strconv.Itoa(liveLines)}, "limitBytes": {strconv.Itoa(liveBytes)},
	})
	if err != nil {
		return err
	}
	defer log.Close()
	text, err := io.ReadAll(io.LimitReader(log, liveBytes))
	view.Live = string(text)
	return err
}
