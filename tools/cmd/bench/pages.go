package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/tools/synthetic"
)

// question is a request for a page, with its parameters in pairs.
type question struct {
	path  string
	pairs []string
}

// questions are those for a history of so many runs. The small history is the end of the large one, so each
// has an answer of the same length in both.
func (t *trial) questions(ctx context.Context, r *reader, runs int) (map[string]question, error) {
	var sweep, single *v1alpha1.MLRun
	for ago := 0; sweep == nil || single == nil; ago++ {
		for _, run := range synthetic.Day(t.Seed, ago) {
			switch job := run.Spec.Source.Name; {
			case run.Namespace != synthetic.Namespace(0) || strings.HasPrefix(job, "nightly"):
			case run.Status.Labels["sweep"] == "":
				single = run
			case strings.HasSuffix(job, "-019"):
				sweep = run
			}
		}
	}
	stamp := func(t time.Time) string { return t.Format(time.RFC3339) }
	prefix, week := sweep.Status.Labels["sweep"]+"-*", stamp(synthetic.End().AddDate(0, 0, -7))
	middle := synthetic.End().AddDate(0, 0, -runs/synthetic.RunsPerDay/2)
	halfway, _, err := r.list(ctx, api.RunsPath, "to", stamp(middle), "limit", "1")
	return map[string]question{
		"newest":       {api.RunsPath, nil},
		"byPhase":      {api.RunsPath, []string{"phase", "Failed", "cluster", "cluster-00", "limit", "50"}},
		"byUser":       {api.RunsPath, []string{"user", sweep.Status.User, "limit", "20"}},
		"byTime":       {api.RunsPath, []string{"from", stamp(middle.AddDate(0, 0, -3)), "to", stamp(middle)}},
		"deep":         {api.RunsPath, []string{"cursor", halfway.Next}},
		"rarePrefix":   {api.RunsPath, []string{"job", prefix}},
		"commonPrefix": {api.RunsPath, []string{"job", "vit-*"}},
		"searchPrefix": {api.SearchPath, []string{"q", prefix}},
		"searchWeek":   {api.SearchPath, []string{"q", "vit failed", "from", week}},
		"describe":     {api.RunsPath, []string{"namespace", single.Namespace, "job", single.Spec.Source.Name, "limit", "500"}},
	}, err
}

// measurePages has a standby serve the small history, beside the hub that serves the large one.
func (t *trial) measurePages(ctx context.Context, ofLarge map[string]*reader) error {
	options := t.small.options("small")
	options.standby = true
	standby, ofSmall, err := t.serve(ctx, options)
	if err != nil {
		return err
	}
	for _, user := range []string{"admin", "tenant"} {
		small, err := t.questions(ctx, ofSmall[user], smallHistory)
		large, largeErr := t.questions(ctx, ofLarge[user], t.HistoryRuns)
		if err := errors.Join(err, largeErr); err != nil {
			return err
		}
		for name := range small {
			lengths := map[int]bool{}
			ask := func(r *reader, q question) func(context.Context) (window, error) {
				return func(ctx context.Context) (window, error) {
					answer, seconds, err := r.list(ctx, q.path, q.pairs...)
					lengths[len(answer.Items)] = true
					return timed(seconds), err
				}
			}
			const warmUp = 2
			rounds, err := t.alternate(ctx, warmUp+t.Rounds/2, sides{"small": ask(ofSmall[user], small[name]), "large": ask(ofLarge[user], large[name])})
			if err != nil || len(lengths) != 1 || lengths[0] {
				return errors.Join(err, fmt.Errorf("the answers to %s for the %s have the lengths %v, and not the same", name, user, lengths))
			}
			suffix := "." + user + "." + name
			t.results.estimate(t.key("historyPageAt100x")+suffix, rounds[warmUp:], over(percentile(0.5).of("large"), percentile(0.5).of("small")))
			t.results.estimate(t.key("pageMs")+suffix, rounds[warmUp:], percentile(0.5).of("large"))
		}
	}
	return standby.Terminate(ctx)
}
