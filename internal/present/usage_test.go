package present

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/internal/usage"
)

func TestPrintedUsage(t *testing.T) {
	report := func(row usage.Row, omissions ...usage.Omission) usage.Report {
		r := usage.Report{By: usage.Grouping{"label:team", usage.ByKind}, Total: row, Completeness: usage.Lacking(omissions...)}
		if r.Total.Keys, row.Keys = []string{"(total)"}, []string{"=eyes", "Job"}; row.Runs > 0 {
			r.Rows = []usage.Row{row}
		}
		if row.Cost != nil {
			r.Currency = "EUR"
		}
		return r
	}
	missing := usage.Omission{Reason: "Forbidden", Kind: "RayJob", Message: "No RayJobs."}
	plain := report(usage.Row{Runs: 1, AcceleratorHours: 48, LostAcceleratorHours: 24, RunHours: 6, LostRunHours: 3, QueueHours: 1, CPUHours: 7})
	full := report(usage.Row{
		Runs: 1, Goodput: new(0.75), Interruptions: 2, SliceHours: 12, LostSliceHours: 3, UnknownSliceHours: 12, UnknownCPUHours: 1, QueueWait: &usage.QueueWait{MedianSeconds: 90, P95Seconds: 3600},
		UnknownResources: map[string]usage.ResourceHours{"example.com/fpga": {Hours: 4, UnknownHours: 4}},
		Cost:             &usage.Cost{Amount: 9.5, Unknown: 1, Unpriced: map[string]float64{"v6e": 2}},
	}, missing)
	byCause := report(usage.Row{Runs: 1, AcceleratorHours: 1.5, Interruptions: 2, EstimatedRedoneAcceleratorHours: 4})
	byCause.By = usage.Grouping{"label:team", usage.ByCause}
	table := func(to io.Writer, r usage.Report) error { return WideUsageTable(to, r, time.UTC) }
	brief := func(to io.Writer, r usage.Report) error { return UsageTable(to, r, time.UTC) }
	for name, tc := range map[string]struct {
		print  func(io.Writer, usage.Report) error
		report usage.Report
		want   string
	}{
		"a brief table":                 {brief, plain, `\nLABEL:TEAM +KIND +RUNS +ACCELERATOR-HOURS +ACC-LOST +GOODPUT\n=eyes +Job +1 +48.00 +24.00 +-\n.*\n\nACC-LOST is .*\nGOODPUT is .*\n-o wide .*\n$`},
		"a brief table with prices":     {brief, full, ` ACC-LOST +COST +GOODPUT\n.* 9.50 +75.0%\n(?s:.*)\nSlices .*\nCOST is in EUR.\nCOST leaves out v6e, (?s:.*)\nIncomplete: No RayJobs.\n$`},
		"unknown hours":                 {brief, report(usage.Row{Runs: 1, UnknownAcceleratorHours: 0.005}), ` ACC-LOST +ACC-UNKNOWN +GOODPUT\n.* 0.0050 +-\n(?s:.*)\nACC-UNKNOWN is `},
		"too few unknown hours to show": {brief, report(usage.Row{Runs: 1, UnknownAcceleratorHours: 0.004}), ` ACC-LOST +GOODPUT\n`},
		"a few seconds":                 {brief, report(usage.Row{Runs: 1, AcceleratorHours: 0.0044}), `\n=eyes +Job +1 +0.0044 +0.0000 +-\n`},
		"by cause":                      {brief, byCause, ` RUNS +ACCELERATOR-HOURS +INTERRUPTIONS +ACC-REDONE-ESTIMATE\n.* 1.50 +2 +4.00\n.*\n\nA cause has (?s:.*)\nACC-REDONE-ESTIMATE is `},
		"a plain table":                 {table, plain, `LABEL:TEAM +KIND +RUNS .* QUEUE-HOURS +CPU-HOURS +WAIT-MEDIAN +WAIT-P95 +GOODPUT +INTERRUPTIONS\n=eyes +Job +1 +48.00 .*\n\(total\) +- +1 .*\n\nLOST is .*\nGOODPUT is .*\n$`},
		"a full table":                  {table, full, ` 12.00 +3.00 +12.00 +example.com/fpga=4.00\.\.8.00 .* 1m30s +1h0m0s +9.50 +1.00 +v6e=2.00 +75.0% +2\n(?s:.*)COST is in EUR(?s:.*)\nIncomplete: No RayJobs.\n$`},
		"plain CSV": {UsageCSV, plain, `^label:team,kind,runs,accelerator_hours,lost_accelerator_hours,unknown_accelerator_hours,run_hours,lost_run_hours,unknown_run_hours,queue_hours,.*,complete,omissions,goodput,interruptions,.*\n` +
			`'=eyes,Job,1,48.0000,24.0000,0.0000,6.0000,3.0000,0.0000,1.0000,0.0000,0.0000,0.0000,,7.0000,0.0000,,,,,,,true,,,0,0.0000,0.0000,0.0000,0.0000\n$`},
		"full CSV":                {UsageCSV, full, `,example.com/fpga=4.0000\.\.8.0000,0.0000,1.0000,90,3600,9.5000,1.0000,v6e=2.0000,EUR,false,Forbidden:RayJob,0.7500,2,.*\n$`},
		"CSV with nothing":        {UsageCSV, report(usage.Row{}), `run_hours\n$`},
		"CSV with nothing so far": {UsageCSV, report(usage.Row{}, missing), `run_hours\n,+false,Forbidden:RayJob,,,,,,\n$`},
	} {
		var got strings.Builder
		if err := tc.print(&got, tc.report); err != nil || !regexp.MustCompile(tc.want).MatchString(got.String()) {
			t.Errorf("%s: got %v and\n%s", name, err, &got)
		}
	}
}

func TestNoTwoColumnsShareAHeading(t *testing.T) {
	var headings []string
	for _, f := range slices.Concat(hourFigures(), goodputFigures()) {
		if slices.Contains(headings, f.heading) || slices.Contains(headings, f.name) {
			t.Errorf("%s or %s is taken", f.heading, f.name)
		}
		headings = append(headings, f.heading, f.name)
	}
}

func TestAListSaysWhetherItIsComplete(t *testing.T) {
	for _, format := range []Format{JSON, YAML} {
		for items := range 3 {
			var out strings.Builder
			list := &List[int]{To: &out, Format: format, Completeness: new(usage.Lacking(usage.Omission{Reason: "Gap"}))}
			var got struct {
				Items     []int
				Complete  *bool
				Omissions []usage.Omission
			}
			for i := range items {
				_ = list.Add(i)
			}
			if err := errors.Join(list.Close(), yaml.Unmarshal([]byte(out.String()), &got)); err != nil || format == JSON && !json.Valid([]byte(out.String())) ||
				len(got.Items) != items || got.Complete == nil || *got.Complete || len(got.Omissions) != 1 {
				t.Errorf("got %v and\n%s", err, &out)
			}
		}
	}
}
