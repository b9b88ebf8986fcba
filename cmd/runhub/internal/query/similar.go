package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
)

const (
	// hintTimeout keeps a hint from holding up a command for long. What has arrived by then is used.
	hintTimeout = 3 * time.Second
	// maxSimilar is how many names a person takes in at a glance.
	maxSimilar = 5
	// One slip is allowed for every lettersPerSlip letters that were typed, up to maxSlips. With more, a short name would be near most others.
	lettersPerSlip, maxSlips = 4, 2
)

// UnknownNameError means that neither a run nor a job has a name. It wraps ErrNoRun.
type UnknownNameError struct {
	namespace string
	target    target
}

func (e *UnknownNameError) Error() string {
	return fmt.Sprintf("%v or job is named %s in namespace %s; see `runhub runs`, or choose another namespace with -n", ErrNoRun, e.target, e.namespace)
}

func (*UnknownNameError) Unwrap() error { return ErrNoRun }

// similarRun is a run that a user may have meant.
type similarRun struct {
	name        string
	slips       int
	submittedAt time.Time
}

// Similar returns the names of a few runs that an unknown name may have meant, the nearest and then the newest first.
// The history is asked only for names that begin alike, which it has an index for. A source that fails is left out.
func (c *Client) Similar(ctx context.Context, unknown *UnknownNameError, hub HubFinder) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	var found []similarRun
	consider := func(run *v1alpha1.MLRun) {
		if slips, near := nearness(unknown.target.name, run); near {
			found = append(found, similarRun{run.Name, slips, run.Spec.Source.CreatedAt.Time})
		}
	}
	for run, err := range c.Runs(ctx, Filter{Namespace: unknown.namespace}) {
		if err == nil {
			consider(run)
		}
	}
	if history, err := hub(ctx); err == nil {
		values := Filter{Namespace: unknown.namespace, Job: unknown.target.name + "*"}.Values()
		values.Set("limit", strconv.Itoa(maxSimilar))
		if page, err := fetch[api.RunList](ctx, history, api.RunsPath, values); err == nil {
			for _, run := range page.Items {
				consider(run)
			}
		}
	}
	slices.SortFunc(found, func(a, b similarRun) int {
		return cmp.Or(cmp.Compare(a.slips, b.slips), b.submittedAt.Compare(a.submittedAt), cmp.Compare(a.name, b.name))
	})
	for _, run := range found {
		if len(names) < maxSimilar && !slices.Contains(names, run.name) {
			names = append(names, run.name)
		}
	}
	return names
}

// nearness returns how many slips lie between what was typed and a run's name, and whether the run may have been meant.
func nearness(typed string, run *v1alpha1.MLRun) (slips int, near bool) {
	job := run.Spec.Source.Name
	slips = min(slipsToPrefix(typed, run.Name), slipsToPrefix(typed, job)) // A run's name has only the start of a long job's.
	// The job's name may be right, and the suffix that of another run.
	return slips, slips <= min(maxSlips, len(typed)/lettersPerSlip) || strings.HasPrefix(typed, job+"-")
}

// slipsToPrefix returns the fewest letters to add, drop or change so that name begins with typed.
func slipsToPrefix(typed, name string) int {
	// After each letter of typed, row[j] is the edit distance from the letters so far to name[:j].
	row := make([]int, len(name)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(typed) {
		diagonal := row[0]
		row[0]++
		for j := range len(name) {
			if typed[i] != name[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return slices.Min(row)
}
