package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/tools/internal/process"
)

// LogNodeName is the node of StartLogNode.
const LogNodeName = "logs"

// LogNode is a kwok that runs the pods bound to LogNodeName, and serves the API server one log for
// all their containers. A stream that follows it ends only with the process.
type LogNode struct {
	*Process
	file string
}

// StartLogNode gives a cluster that has no other nodes one whose pods have logs.
func (c *Cluster) StartLogNode(ctx context.Context) (*LogNode, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	ports, err := c.sandbox.ports.Reserve(1)
	if err != nil {
		return nil, err
	}
	n, address := &LogNode{file: c.sandbox.path(c.Name, "containers.log")}, process.Loopback(ports[0])
	config, err := render(c, "logs.yaml", n.file)
	if err := errors.Join(err, writeFile(n.file, nil), c.create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: LogNodeName},
		// kwok would make the node's name its host name, which the API server would look up in DNS.
		Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "127.0.0.1"}}},
	})); err != nil {
		return nil, err
	}
	stock := filepath.Join(c.sandbox.tools.kwok.source, "kustomize", "stage")
	if n.Process, err = c.run("kwok-logs", c.sandbox.tools.kwok.binary, "--kubeconfig="+c.Kubeconfig,
		"--manage-single-node="+LogNodeName, "--cidr=127.64.0.1/16", "--node-ip=127.0.0.1",
		"--node-port="+strconv.Itoa(ports[0]), "--server-address="+address,
		"--config="+filepath.Join(stock, "node", "fast", "node-initialize.yaml"),
		"--config="+filepath.Join(stock, "pod", "fast", "pod-ready.yaml"),
		"--config="+config); err != nil {
		return nil, err
	}
	if err := n.Await(ctx, answersOK(http.DefaultClient, "http://"+address+"/healthz")); err != nil {
		return nil, err
	}
	return n, n.Await(ctx, c.nodesReady)
}

// Log adds a line to the log, as a container runtime would.
func (n *LogNode) Log(line string) error {
	file, err := os.OpenFile(n.file, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s stdout F %s\n", time.Now().UTC().Format(time.RFC3339Nano), line)
	return errors.Join(err, file.Close())
}
