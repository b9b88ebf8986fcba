package install

import (
	"errors"
	"slices"
)

// Request is what the flags of one `runhub install` say. What they leave open stays as it was
// installed, since many messages advise running the command again with a single flag or none.
type Request struct {
	Options
	// AddSubjects and AddKueueSecrets are added to the lists on the cluster, whereas the lists in Options replace them.
	AddSubjects, AddKueueSecrets []string
	// These fields are true if the user set the flag, rather than leaving it at its default.
	NamespaceGiven, WithoutSpokeGiven, RelayGiven, TailsGiven bool
}

// Check finds the mistakes in the flags, before any cluster is contacted. What an earlier installation
// holds is not checked, so that it cannot stand in the way of an upgrade.
func (r Request) Check() error {
	switch {
	case len(r.Subjects) > 0 && len(r.AddSubjects) > 0:
		return errors.New("--subject replaces the list that --add-subject adds to; use only one of them")
	case len(r.KueueSecrets) > 0 && len(r.AddKueueSecrets) > 0:
		return errors.New("--kueue-secret replaces the list that --add-kueue-secret adds to; use only one of them")
	case r.WithoutSpoke && r.Repair != "":
		return errors.New("--repair sets the role that --without-spoke leaves out; use only one of them")
	}
	errs := []error{
		checkNamespace("--namespace", r.Namespace),
		checkSecrets("--kueue-secret", r.KueueSecrets), checkSecrets("--add-kueue-secret", r.AddKueueSecrets),
		checkSubjects("--subject", r.Subjects), checkSubjects("--add-subject", r.AddSubjects),
	}
	if len(r.KueueSecrets)+len(r.AddKueueSecrets) > 0 {
		errs = append(errs, checkNamespace("--kueue-namespace", r.KueueNamespace))
	}
	return errors.Join(errs...)
}

// Adds reports whether the request adds to the subjects or the Secrets on the cluster, which must then be read first.
func (r Request) Adds() bool { return len(r.AddSubjects)+len(r.AddKueueSecrets) > 0 }

func (r Request) changesLists() bool { return r.Adds() || len(r.Subjects)+len(r.KueueSecrets) > 0 }

// Over returns what to install on a cluster that has the earlier installation.
func (r Request) Over(earlier Earlier) Options {
	options := r.Options
	if !r.NamespaceGiven && earlier.Namespace != "" {
		options.Namespace = earlier.Namespace
	}
	// One RoleBinding gives the subjects access to the Secrets, so a change to either list has to apply both.
	if r.changesLists() {
		if len(r.Subjects) == 0 {
			options.Subjects = slices.Concat(earlier.Subjects, r.AddSubjects)
		}
		if len(r.KueueSecrets) == 0 {
			options.KueueSecrets = slices.Concat(earlier.KueueSecrets, r.AddKueueSecrets)
		}
	}
	if !r.RelayGiven {
		options.Logs.NoRelay = earlier.Logs.NoRelay
	}
	if !r.TailsGiven {
		options.Logs.NoTails = earlier.Logs.NoTails
	}
	if r.Repair == "" && !r.WithoutSpoke {
		options.Repair, options.WithoutSpoke = earlier.Repair, earlier.WithoutSpoke && !r.WithoutSpokeGiven
	}
	return options
}
