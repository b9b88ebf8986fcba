package spoke

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// RepairMode is whether the spoke deletes pods.
type RepairMode string

const (
	// RepairSafe makes the repairs that cannot fail a Job.
	RepairSafe RepairMode = "safe"
	// RepairReport changes no pod, and needs no right to.
	RepairReport RepairMode = "report"
)

// Options configure Run. Start from DefaultOptions. docs/flags.md describes each by its flag.
type Options struct {
	// Kubeconfig and Context select the cluster.
	Kubeconfig, Context string
	// Namespace holds the spoke's Lease and its SpokeStatus.
	Namespace   string
	LeaderElect bool
	// MetricsAddress and HealthAddress are where to listen. "0" turns one off.
	MetricsAddress, HealthAddress string

	Repair           RepairMode
	UncountedDelete  bool
	SettleTime       time.Duration
	RepairNamespaces []string
	SharedDomainKeys []string
	// MaxRepairsPerJob counts over an hour.
	MaxRepairsPerJob, MaxRepairsPerMinute int
	ReportRetention                       time.Duration
	LogTails                              bool

	// Version is told to hubs.
	Version string
	// Log receives a line for each repair, and at V(1) for each pod.
	Log logr.Logger
}

// DefaultOptions returns the options of a spoke that is given no flags.
func DefaultOptions() Options {
	return Options{
		Namespace: "runhub-system", LeaderElect: true, MetricsAddress: "127.0.0.1:8082", HealthAddress: "127.0.0.1:8083",
		Repair: RepairSafe, UncountedDelete: true, SettleTime: 30 * time.Second, MaxRepairsPerJob: 5, MaxRepairsPerMinute: 30,
		ReportRetention: 7 * 24 * time.Hour, LogTails: true,
	}
}

func (o *Options) validate() error {
	var errs []error
	check := func(ok bool, flag, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf("--%s: %s", flag, fmt.Sprintf(format, args...)))
		}
	}
	const notANamespace = "%q is not a namespace's name; use lower-case letters, digits and dashes"
	check(o.Repair == RepairSafe || o.Repair == RepairReport, "repair", "%q is not a mode; use safe or report", o.Repair)
	check(len(validation.IsDNS1123Label(o.Namespace)) == 0, "namespace", notANamespace, o.Namespace)
	check(o.RepairNamespaces == nil || len(o.RepairNamespaces) > 0, "repair-namespaces", "it is empty; name some, or use --repair=report to repair in none")
	for _, name := range o.RepairNamespaces {
		check(len(validation.IsDNS1123Label(name)) == 0, "repair-namespaces", notANamespace, name)
	}
	for _, key := range o.SharedDomainKeys {
		check(len(validation.IsQualifiedName(key)) == 0, "shared-domain-keys", "%q is not a label's key; write one such as cloud.google.com/gke-nodepool", key)
	}
	check(o.SettleTime >= 0, "settle-time", "it is negative; write a duration such as 30s")
	check(o.MaxRepairsPerJob > 0, "max-repairs-per-job", "it must be at least 1; use --repair=report for none")
	check(o.MaxRepairsPerMinute > 0, "max-repairs-per-minute", "it must be at least 1; use --repair=report for none")
	check(o.ReportRetention > 0, "report-retention", "it must be positive; write a duration such as 168h")
	return errors.Join(errs...)
}
