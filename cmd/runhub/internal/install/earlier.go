package install

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	managerRole = "runhub-hub"
	workerRole  = "runhub-hub-reader"
)

// Earlier holds the choices that a cluster's roles and bindings show. It is zero for a fresh cluster.
type Earlier struct {
	Namespace              string
	Subjects, KueueSecrets []string
	Repair                 RepairMode
	WithoutSpoke           bool
	Logs                   LogAccess
}

// EarlierManager reads the installation on a manager.
func EarlierManager(ctx context.Context, config *rest.Config, request Request) (Earlier, error) {
	return readEarlier(config, func(c client.Reader) (Earlier, error) { return earlierManager(ctx, c, request) })
}

// EarlierWorker reads the installation on a worker.
func EarlierWorker(ctx context.Context, config *rest.Config, _ Request) (Earlier, error) {
	return readEarlier(config, func(c client.Reader) (Earlier, error) { return earlierWorker(ctx, c) })
}

func readEarlier(config *rest.Config, read func(client.Reader) (Earlier, error)) (Earlier, error) {
	c, err := newClient(config)
	if err != nil {
		return Earlier{}, err
	}
	earlier, err := read(c)
	if err != nil {
		return Earlier{}, fmt.Errorf("reading the earlier installation: %w; %s", err, advice(err))
	}
	return earlier, nil
}

func earlierManager(ctx context.Context, c client.Reader, request Request) (Earlier, error) {
	earlier, err := readBindings(ctx, c, managerRole, managerRole+subjectsSuffix)
	if err != nil || !request.changesLists() {
		return earlier, err
	}
	var role rbacv1.Role
	err = c.Get(ctx, client.ObjectKey{Namespace: request.KueueNamespace, Name: secretsRole}, &role)
	for _, rule := range role.Rules {
		earlier.KueueSecrets = append(earlier.KueueSecrets, rule.ResourceNames...)
	}
	return earlier, client.IgnoreNotFound(err)
}

func earlierWorker(ctx context.Context, c client.Reader) (Earlier, error) {
	earlier, err := readBindings(ctx, c, workerRole, workerRole+subjectsSuffix, spokeRole)
	if err != nil {
		return earlier, err
	}
	var role, reader rbacv1.ClusterRole
	if err := c.Get(ctx, client.ObjectKey{Name: workerRole}, &reader); client.IgnoreNotFound(err) != nil {
		return earlier, err
	}
	earlier.Logs = logAccessOf(reader.Annotations)
	if err := c.Get(ctx, client.ObjectKey{Name: spokeRole}, &role); err == nil {
		earlier.Repair, err = repairModeOf(role.Rules)
		return earlier, err
	} else if client.IgnoreNotFound(err) != nil {
		return earlier, err
	}
	// The spoke's role is missing. If there is any other trace of an installation, the spoke was left out on purpose. The
	// hub's role alone is not a reliable trace, since install is also how a deleted role is put back.
	earlier.WithoutSpoke = reader.Name != "" || earlier.Namespace != "" || len(earlier.Subjects) > 0
	return earlier, nil
}

// readBindings reads the ServiceAccounts' namespace and the added users from the named
// ClusterRoleBindings, skipping missing ones.
func readBindings(ctx context.Context, c client.Reader, names ...string) (earlier Earlier, err error) {
	for _, name := range names {
		var binding rbacv1.ClusterRoleBinding
		if err := c.Get(ctx, client.ObjectKey{Name: name}, &binding); client.IgnoreNotFound(err) != nil {
			return earlier, err
		}
		for _, subject := range binding.Subjects {
			switch {
			case subject.Kind == rbacv1.UserKind && name == binding.RoleRef.Name+subjectsSuffix:
				earlier.Subjects = append(earlier.Subjects, subject.Name)
			case subject.Kind == rbacv1.ServiceAccountKind && earlier.Namespace == "" && (subject.Name == serviceAccount || subject.Name == spokeRole):
				earlier.Namespace = subject.Namespace
			}
		}
	}
	return earlier, nil
}
