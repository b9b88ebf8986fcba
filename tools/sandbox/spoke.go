package sandbox

import (
	"context"
	"net/http"
)

// SpokeServiceAccount is the one that `runhub install worker` makes for the spoke, in HubNamespace.
const SpokeServiceAccount = "runhub-spoke"

// Spoke is a running runhub-spoke.
type Spoke struct {
	*Process
	// MetricsAddress is where it listens.
	MetricsAddress string
}

// StartSpoke runs a spoke for an installed cluster, under the shipped RBAC, and waits until it is
// ready. The args come last, so they can override the kubeconfig.
func (c *Cluster) StartSpoke(ctx context.Context, binary string, args ...string) (*Spoke, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	kubeconfig, err := c.ServiceAccountKubeconfig(ctx, SpokeServiceAccount, HubNamespace, SpokeServiceAccount)
	if err != nil {
		return nil, err
	}
	path := c.sandbox.path(c.Name, "spoke.kubeconfig")
	if err := writeFile(path, kubeconfig); err != nil {
		return nil, err
	}
	spoke := &Spoke{}
	if spoke.MetricsAddress, err = c.sandbox.FreeAddress(); err != nil {
		return nil, err
	}
	health, err := c.sandbox.FreeAddress()
	if err != nil {
		return nil, err
	}
	args = append([]string{"--kubeconfig=" + path, "--metrics-bind-address=" + spoke.MetricsAddress, "--health-probe-bind-address=" + health}, args...)
	if spoke.Process, err = c.run("spoke", binary, args...); err != nil {
		return nil, err
	}
	if err := spoke.Await(ctx, answersOK(http.DefaultClient, "http://"+health+"/readyz")); err != nil {
		spoke.Kill()
		return nil, err
	}
	return spoke, nil
}
