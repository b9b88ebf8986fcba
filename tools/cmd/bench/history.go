package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
	"runhub.dev/runhub/tools/sandbox"
	"runhub.dev/runhub/tools/synthetic"
)

const (
	smallHistory = 10_000
	// The fleet of this part is small, so that what the history adds to the heap shows.
	historyWorkers, historyLiveRuns = 20, 1000
	// historyRoom is how many events its servers have memory for.
	historyRoom = 1600
)

// trial measures one kind of database. Its keys end in the database's name.
type trial struct {
	*fleet
	database           string
	none, small, large archive
	floor              *load
}

// measureHistory runs the same trial on SQLite and on PostgreSQL, and reports the worse of each figure.
func (b *bench) measureHistory(ctx context.Context, box *sandbox.Sandbox) error {
	postgres, err := box.StartPostgres(ctx)
	if err != nil {
		return err
	}
	var archives [3]map[string]archive
	for i, runs := range []int{0, smallHistory, b.HistoryRuns} {
		if archives[i], err = b.seedArchives(ctx, postgres, runs); err != nil {
			return err
		}
	}
	b.say("Starting a small fleet")
	s, f, err := b.newStage(ctx, box, historyWorkers, historyRoom)
	if err != nil {
		return err
	}
	defer s.front.stop()
	if err := s.storage.putAll(ctx, syntheticNamespaces(f.manager)); err != nil {
		return err
	}
	first, err := f.populate(ctx, historyLiveRuns, hubOptions{})
	if err != nil {
		return err
	}
	floor, err := f.startFloor(ctx, floorSide)
	if err != nil {
		return err
	}
	err = s.warmUp(ctx, f.load, floor)
	if err := errors.Join(err, first.Terminate(ctx)); err != nil {
		return err
	}
	for _, database := range []string{"sqlite", "postgres"} {
		t := &trial{f, database, archives[0][database], archives[1][database], archives[2][database], floor}
		if err := t.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", database, err)
		}
	}
	for _, key := range []string{"historyPageAt100x", "usageVsScan", "heapWithHistory", "historyBytesPerRun", "latencyUnderQueries"} {
		b.results.takeWorst(key)
	}
	return nil
}

func (t *trial) key(name string) string { return name + "." + t.database }

func (t *trial) run(ctx context.Context) error {
	t.say("Opening the histories in " + t.database)
	h, readers, err := t.serve(ctx, t.none.options("none"))
	if err != nil {
		return err
	}
	without, err := t.weighAfterQueries(ctx, h, readers, "none")
	if err := errors.Join(err, h.Terminate(ctx)); err != nil {
		return err
	}
	if h, readers, err = t.serve(ctx, t.large.options("large")); err != nil {
		return err
	}
	t.results.add(t.key("historyOpenSeconds"), h.startedIn.Seconds())
	db, err := t.large.open()
	if err != nil {
		return err
	}
	defer db.Close()
	if err := t.awaitRollups(ctx, h, db); err != nil {
		return err
	}
	size, err := t.large.bytes(ctx, db)
	t.results.add(t.key("historyBytesPerRun"), size/float64(t.HistoryRuns))

	t.say("Pages, reports, and events beside them")
	if err := errors.Join(err, t.measurePages(ctx, readers), t.measureUsage(ctx, h, readers["admin"], db)); err != nil {
		return err
	}
	for i := 0; i < t.Repeats && err == nil; i++ {
		var with float64
		with, err = t.weighAfterQueries(ctx, h, readers, "large")
		t.results.addRatio(t.key("heapWithHistory"), t.key("heapMB.large"), with, t.key("heapMB.none"), without)
	}
	return errors.Join(err, t.measureInterference(ctx, readers["admin"]), h.Terminate(ctx))
}

func (t *trial) serve(ctx context.Context, o hubOptions) (*hub, map[string]*reader, error) {
	h, err := t.startHub(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	readers, err := t.readersOf(ctx, h)
	return h, readers, err
}

func (t *trial) weighAfterQueries(ctx context.Context, h *hub, readers map[string]*reader, name string) (float64, error) {
	for _, r := range readers {
		_, _, err := r.list(ctx, api.RunsPath)
		_, _, reportErr := r.report(ctx, lastQuarter(), "label:team,accelerator", "UTC")
		if err := errors.Join(err, reportErr); err != nil {
			return 0, err
		}
	}
	return t.liveHeapMB(ctx, h, name+"-"+t.database)
}

func (t *trial) awaitRollups(ctx context.Context, h *hub, db *sql.DB) error {
	return await(ctx, h.Process, func(ctx context.Context) error {
		var missing int
		if err := db.QueryRowContext(ctx, "SELECT count(*) FROM folders WHERE labels IS NULL").Scan(&missing); err != nil || missing > 0 {
			time.Sleep(time.Second)
			return errors.Join(err, fmt.Errorf("%d folders have no rollups", missing))
		}
		return nil
	})
}

func lastQuarter() model.Span {
	end := time.Date(synthetic.End().Year(), time.October, 1, 0, 0, 0, 0, time.UTC)
	return model.Span{From: end.AddDate(0, -3, 0), To: end}
}

func (r *reader) report(ctx context.Context, window model.Span, by, zone string) (report usage.Report, seconds float64, err error) {
	values := api.Filter{Namespace: r.namespace, Window: window}.Values()
	values.Set("by", by)
	values.Set("timeZone", zone)
	answer, seconds, err := r.get(ctx, api.UsagePath, values)
	if err == nil {
		err = json.Unmarshal(answer, &report)
	}
	return report, seconds, err
}

// scan is the least that SQL can do for the same hours: one pass over the narrowest table. Each team has one
// namespace, so it need not read a label.
const scan = `SELECT namespace, device, sum(amount * (CASE WHEN ended_at < $2 THEN ended_at ELSE $2 END - CASE WHEN began_at > $1 THEN began_at ELSE $1 END)) / 3600
	FROM holdings WHERE ended_at > $1 AND began_at < $2 GROUP BY namespace, device`

// measureUsage fails unless the report and the scan agree on every team's hours.
func (t *trial) measureUsage(ctx context.Context, h *hub, admin *reader, db *sql.DB) error {
	quarter, reported, scanned := lastQuarter(), map[string]float64{}, map[string]float64{}
	t.profile(ctx, h, t.key("usage"), 3*time.Second)
	rounds, err := t.alternate(ctx, 1+t.Rounds/4, sides{
		hubSide: func(ctx context.Context) (window, error) {
			report, seconds, err := admin.report(ctx, quarter, "label:team,accelerator", "UTC")
			for _, row := range report.Rows {
				reported[row.Key] = row.AcceleratorHours
			}
			return timed(seconds), err
		},
		"scan": func(ctx context.Context) (window, error) {
			began := time.Now()
			rows, err := db.QueryContext(ctx, scan, quarter.From.Unix(), quarter.To.Unix())
			if err != nil {
				return window{}, err
			}
			defer rows.Close()
			for err == nil && rows.Next() {
				var (
					team, device string
					hours        float64
				)
				err = rows.Scan(&team, &device, &hours)
				scanned[team+","+device] = hours
			}
			return timed(time.Since(began).Seconds()), errors.Join(err, rows.Err())
		},
	})
	if err != nil {
		return err
	}
	if !maps.EqualFunc(reported, scanned, func(a, b float64) bool { return math.Abs(a-b) < 1e-3 }) || len(scanned) == 0 {
		return fmt.Errorf("the report has %v, and the scan %v", reported, scanned)
	}
	t.results.compare(t.key("usageVsScan"), rounds[1:], t.key("usageMs"), percentile(0.5), hubSide, "scan")

	all, lastDays := model.Span{From: synthetic.End().AddDate(-3, 0, 0), To: synthetic.End()}, model.Span{From: synthetic.End().AddDate(0, 0, -30), To: synthetic.End()}
	for _, other := range []struct {
		name     string
		window   model.Span
		by, zone string
	}{{"allByMonthAndTeam", all, "month,label:team", "UTC"}, {"allByUser", all, "user", "UTC"}, {"allByMonthInBerlin", all, "month", "Europe/Berlin"}, {"30DaysByDay", lastDays, "day", "UTC"}} {
		_, seconds, err := admin.report(ctx, other.window, other.by, other.zone)
		if err != nil {
			return err
		}
		t.results.add(t.key("usageMs")+"."+other.name, 1000*seconds)
	}
	return nil
}

// measureInterference has the hub answer reports without a pause, in its own windows and in the floor's alike.
// They are by day, so no rollup serves them, and each reads some 30,000 runs.
func (t *trial) measureInterference(ctx context.Context, admin *reader) error {
	month := model.Span{From: synthetic.End().AddDate(0, 0, -30), To: synthetic.End()}
	underQueries := func(measure turn) turn {
		return func(ctx context.Context) (window, error) {
			asking, stop := context.WithCancel(ctx)
			ended := make(chan error)
			go func() {
				var err error
				for err == nil {
					_, _, err = admin.report(asking, month, "day,label:team", "UTC")
				}
				ended <- err
			}()
			t.busy = true
			w, err := measure(ctx)
			t.busy = false
			stop()
			if failure := <-ended; !errors.Is(failure, context.Canceled) {
				return w, failure
			}
			return w, errors.Join(err, t.load.settle(ctx))
		}
	}
	// The queries take much of the machine. At half of the rate that the floor reaches without them, events would only pile up.
	top, err := t.alternate(ctx, t.Repeats, sides{floorSide: underQueries(t.floor.saturated)})
	if err != nil {
		return err
	}
	t.rate = inATypicalWindow(perSecond).of(floorSide)(top) / 2
	t.results.add(t.key("eventsPerSecondUnderQueries"), t.rate)

	const hubBusy, floorBusy = "hubUnderQueries", "floorUnderQueries"
	rounds, err := t.alternate(ctx, t.Rounds/4, sides{hubSide: t.load.steady, floorSide: t.floor.steady, hubBusy: underQueries(t.load.steady), floorBusy: underQueries(t.floor.steady)})
	if err != nil {
		return err
	}
	p50 := inATypicalWindow(percentile(0.5))
	t.results.compare(t.key("slowdown.hub"), rounds, t.key("latencyP50Ms"), p50, hubBusy, hubSide)
	t.results.compare(t.key("slowdown.floor"), rounds, t.key("latencyP50Ms"), p50, floorBusy, floorSide)
	t.results.estimate(t.key("latencyUnderQueries"), rounds, over(over(p50.of(hubBusy), p50.of(hubSide)), over(p50.of(floorBusy), p50.of(floorSide))))
	return nil
}
