package observe

import (
	"testing"

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/tools/racetest"
)

func TestReductionsNeedNoLock(t *testing.T) {
	check := func(kind watch.Kind, first, second string) {
		racetest.Pure(t, func(raw []byte) watch.Object { return kind.Decode(raw) }, asJSON(t, first), asJSON(t, second))
	}
	check(Members(), `{metadata: {name: a, labels: {k: v}}}`, `{metadata: {name: b}}`)
	check(Reports(), `{spec: {name: a}, status: {domains: [{job: j, domain: b}, {job: k, domain: a}], problems: [{job: j}]}}`, `{spec: {name: b}}`)
	check(Spokes(), `{version: v1}`, `{version: v2}`)
}
