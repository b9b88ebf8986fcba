package export

import (
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestClaimsFollow(t *testing.T) {
	guess, seen := v1alpha1.Attempt{Cluster: "a"}, v1alpha1.Attempt{Cluster: "a", UID: "copy", RunID: "own"}
	refiled := seen
	refiled.Cluster = "b"
	for name, c := range map[string]struct {
		before, after v1alpha1.Attempt
		export        v1alpha1.CloudRun
		kept          bool
	}{
		"a guess that is still one":            {guess, guess, v1alpha1.CloudRun{State: tracked, ID: "other"}, true},
		"a guess that was right":               {guess, seen, v1alpha1.CloudRun{State: tracked, ID: "own"}, true},
		"a guess that was wrong":               {guess, seen, v1alpha1.CloudRun{State: tracked, ID: "other"}, false},
		"a search that found nothing":          {guess, seen, v1alpha1.CloudRun{State: notFound}, false},
		"a known copy's, under any ID":         {seen, seen, v1alpha1.CloudRun{State: closed, ID: "other"}, true},
		"the wrong worker's, while it is open": {seen, refiled, v1alpha1.CloudRun{State: tracked, ID: "other"}, true},
		"the wrong worker's, if it is not":     {seen, refiled, v1alpha1.CloudRun{State: closed, ID: "other"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.before.Export, c.after.Export = c.export, c.export
			Claims{}.Follow(&c.before, &c.after)
			var want v1alpha1.CloudRun
			if c.kept {
				want = c.export
			}
			expect(t, "cloud run", c.after.Export, want)
		})
	}
}
