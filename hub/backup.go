package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/history"
)

// HistoryOptions say which history Backup and Restore are about.
type HistoryOptions struct {
	// ConfigFile, Kubeconfig, Context, StateDir and GoogleCredentials are as for Run.
	ConfigFile, Kubeconfig, Context, StateDir string
	GoogleCredentials                         CredentialSource
}

func (o HistoryOptions) manager(ctx context.Context, cfg *Config) (*managerCluster, error) {
	access, err := findManager(ctx, cfg, o.Kubeconfig, o.Context, o.GoogleCredentials)
	if err != nil {
		return nil, err
	}
	target, err := connectManager(cfg, access, clock.RealClock{})
	if err == nil {
		err = target.recognize(ctx)
	}
	if err == nil && target.uid == "" {
		err = errManagerUnknown
	}
	return target, err
}

// Backup writes one manager's history, and returns the number of runs written. It contacts the manager only if the
// database has the histories of several, and no UID is given to choose between them.
func Backup(ctx context.Context, options HistoryOptions, manager types.UID, to io.Writer) (runs int, err error) {
	cfg, err := LoadConfig(options.ConfigFile)
	if err != nil {
		return 0, err
	}
	location := locationOf(cfg, options.StateDir)
	db, err := history.OpenExisting(ctx, location, "")
	if errors.Is(err, history.ErrAbsent) {
		return 0, fmt.Errorf("%w; give the hub's own --state-dir and --config", err)
	} else if err != nil {
		return 0, err
	}
	defer db.Close()
	managers, err := db.Managers(ctx)
	switch {
	case err != nil:
		return 0, err
	case manager != "":
	case len(managers) <= 1:
		manager = append(managers, "")[0]
	default:
		target, err := options.manager(ctx, cfg)
		if err != nil {
			return 0, fmt.Errorf("%s has the histories of the managers %v, and %w; or choose one with --manager-uid", location, managers, err)
		}
		manager = target.uid
	}
	if manager != "" && !slices.Contains(managers, manager) {
		return 0, fmt.Errorf("%s has no history of manager %s; choose one of %v with --manager-uid", location, manager, managers)
	}
	return db.Of(manager).Backup(ctx, to)
}

// Restored says what Restore did.
type Restored struct {
	Runs int
	// Into names the database.
	Into string
	// Rebuilt is true if the backup was taken from a different manager than the one it was restored to.
	Rebuilt bool
	// Bound names the namespaces that were given the runs of an earlier namespace of the same name.
	Bound []string
}

// Restore merges a backup into the history of the manager that the options select. With bindNamespaces, each namespace
// on that manager gets the runs of the backup's last namespace of the same name.
func Restore(ctx context.Context, options HistoryOptions, from io.Reader, bindNamespaces bool) (result Restored, err error) {
	cfg, err := LoadConfig(options.ConfigFile)
	if err != nil {
		return result, err
	}
	target, err := options.manager(ctx, cfg)
	if err != nil {
		return result, err
	}
	location := locationOf(cfg, options.StateDir)
	result.Into = location.String()
	db, err := history.Open(ctx, location, target.uid)
	if err != nil {
		return result, err
	}
	defer db.Close()
	restored, err := db.Restore(ctx, from, clock.RealClock{}.Now())
	if result.Runs, result.Rebuilt = restored.Runs, restored.Manager != target.uid; err != nil || !bindNamespaces {
		return result, err
	}
	namespaces, err := target.checks.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return result, fmt.Errorf("the runs are restored, but the namespaces cannot be listed: %w; run this again", err)
	}
	for _, namespace := range namespaces.Items {
		if earlier, found := restored.Namespaces[namespace.Name]; found && earlier != namespace.UID {
			if err := db.Rebind(ctx, namespace.Name, earlier, namespace.UID); err != nil {
				return result, err
			}
			result.Bound = append(result.Bound, namespace.Name)
		}
	}
	return result, nil
}
