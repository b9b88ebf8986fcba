package hub

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/doctor"
	"runhub.dev/runhub/hub/internal/export"
)

// Check is one finding about one cluster, project or export destination.
type Check = doctor.Check

// The results of a Check.
const (
	CheckOK      = doctor.OK
	CheckWarning = doctor.Warning
	CheckFailed  = doctor.Failed
)

// DiagnoseOptions configure Diagnose. The fields that Options also has mean the same here.
type DiagnoseOptions struct {
	ConfigFile, Kubeconfig, Context, StateDir string
	GoogleCredentials                         CredentialSource
	// Notify names the destinations that are to be sent a test message.
	Notify []string
}

// Diagnose checks all that a hub with these options would depend on, with its credentials. It
// changes nothing. What is wrong with a cluster is a Check; the error is for an unusable configuration.
func Diagnose(ctx context.Context, options DiagnoseOptions) ([]Check, error) {
	cfg, err := LoadConfig(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	for _, name := range options.Notify {
		if !slices.ContainsFunc(cfg.Notifications, func(d config.Destination) bool { return d.Name == name }) {
			return nil, fmt.Errorf("--notify: no destination is named %.80q; give the hub's --config, and a name from its notifications", name)
		}
	}
	access, err := findManager(ctx, cfg, options.Kubeconfig, options.Context, options.GoogleCredentials)
	if err != nil {
		return doctor.Unreachable(err), nil
	}
	target, err := connectManager(cfg, access, clock.RealClock{})
	if err != nil {
		return doctor.Unreachable(err), nil
	}
	_ = target.recognize(ctx) // The first check says why the manager does not answer.
	reader, err := target.reader()
	if err != nil {
		return nil, err
	}
	d := &doctor.Doctor{Config: cfg, Manager: target.checks, Client: target.Client(), Reader: reader, Server: target.server, Identity: target.identity, Expiry: access.Expiry, Clock: clock.RealClock{}}
	if d.Provider, err = newProvider(cfg, cfg.ExcludeKinds, options.GoogleCredentials, target.uid, reader, logr.Discard()); err != nil {
		return nil, err
	}
	if d.Policy, err = export.NewPolicy(cfg.Export); err != nil {
		return nil, err
	}
	d.History, d.ManagerUID, d.Notify = locationOf(cfg, options.StateDir), target.uid, options.Notify
	d.Cloud = newCloud(cfg, options.GoogleCredentials, d.Clock)
	checks := d.Run(ctx)
	return checks, ctx.Err()
}
