package config

import (
	"fmt"
	"strings"
	"testing"
)

// numbered repeats a format n times. In it, %[1]d counts from 0 and %[2]d from 1.
func numbered(n int, format string) string {
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, format, i, i+1)
	}
	return string(text)
}

// withArgs is a valid file whose one access provider has these arguments, on line 7.
func withArgs(args string) string {
	return header + "clusterProfiles:\n  accessProviders:\n  - name: a\n    command: c\n    args: [" + args + "]\n    allowedHosts: ['*']\n"
}

func TestSizeAfterAliasesIsBounded(t *testing.T) {
	const tooLarge = ": takes the file over 1 MiB once aliases are written out; use fewer aliases, and none within its own anchor"
	for name, tc := range map[string]struct{ content, want string }{
		"a long value, many times": {
			withArgs("&v " + strings.Repeat("x", 80_000) + strings.Repeat(",*v", 20_000)), "7: clusterProfiles.accessProviders[0].args[13]" + tooLarge,
		},
		"a long value, twice": {
			withArgs("&v " + strings.Repeat("x", 1<<19) + ",*v"), "7: clusterProfiles.accessProviders[0].args[1]" + tooLarge,
		},
		"an entry, many times": {
			header + "clusterProfiles:\n  accessProviders:\n  - &p {name: a, command: c, allowedHosts: [" + strings.Repeat("h,", 1000) + "]}\n" + strings.Repeat("  - *p\n", 10_000),
			"520: clusterProfiles.accessProviders[515]" + tooLarge,
		},
		"empty values": {
			header + "a: &a [" + strings.Repeat("'',", 2000) + "]\nb: [" + strings.Repeat("*a,", 2000) + "]", "4: b[523]" + tooLarge,
		},
		"a long key, many times": {
			header + "workers:\n- &w {? " + strings.Repeat("x", 400_000) + " : a}\n" + strings.Repeat("- *w\n", 100), "6: workers[2]" + tooLarge,
		},
		"aliases of aliases": {
			header + "teamLabels:\n- &v0 [a, a]\n" + numbered(70, "- &v%[2]d [*v%[1]d, *v%[1]d]\n"), "21: teamLabels[17][0]" + tooLarge,
		},
		"a list that holds itself": {header + "workers: &all [*all]", "3: workers[0]" + tooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			if got := refusal(t, tc.content); got != "hub.yaml:"+tc.want {
				t.Errorf("got %.300q, want %q", got, tc.want)
			}
		})
	}
}

func TestSizeBoundSparesWhatFits(t *testing.T) {
	room := 1<<20 - len(withArgs(""))
	for name, tc := range map[string]struct {
		content string
		args    int
	}{
		"1 MiB of short values":     {withArgs(strings.Repeat("abcdefghijklmno,", room/16)), room / 16},
		"1 MiB that grows as UTF-8": {withArgs(`"` + strings.Repeat(`\L`, room/2-1) + `"`), 1},
		"aliases just within 1 MiB": {withArgs("&v " + strings.Repeat("x", 1023) + strings.Repeat(",*v", 1022)), 1023},
		"a short list, many times": {
			withArgs("") + "  - {name: b, command: c, allowedHosts: &h [" + strings.Repeat("h,", 1500) + "]}\n" + numbered(150, "  - {name: p%[1]d, command: c, allowedHosts: *h}\n"), 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := len(mustLoad(t, write(t, t.TempDir(), tc.content)).ClusterProfiles.AccessProviders[0].Args); got != tc.args {
				t.Errorf("got %d arguments, want %d", got, tc.args)
			}
		})
		if testing.Short() {
			break // Each case takes about a second under the race detector, so each repetition plays one.
		}
	}
}
