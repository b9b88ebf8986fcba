package sandbox

import (
	"context"
	"net/http"
)

// apiServer is what it takes to start a cluster's API server again.
type apiServer struct {
	args    []string
	client  *http.Client
	process *Process
}

// APIServer returns the API server's process.
func (c *Cluster) APIServer() *Process { return c.server.process }

// KillAPIServer ends the API server with SIGKILL. Its objects stay in etcd, and its controllers run on.
func (c *Cluster) KillAPIServer() { c.server.process.Kill() }

// StartAPIServer undoes KillAPIServer, at the same address, and waits until the server is ready. Its
// watch cache starts empty, so clients have to list again. Neither call is safe for concurrent use.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	process, err := c.runKubernetes("kube-apiserver", c.server.args...)
	if err != nil {
		return err
	}
	c.server.process = process
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		if err := process.Await(ctx, answersOK(c.server.client, "https://"+c.address+path)); err != nil {
			return err
		}
	}
	return nil
}
