package cli

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const runhubAPI = "/apis/runhub.dev/v1alpha1"

// execute runs a command in namespace team. Each of the handlers is a cluster, under its context's
// name, and the current context is manager.
func execute(t *testing.T, clusters map[string]http.Handler, line string) (stdout, stderr string, err error) {
	t.Helper()
	config := clientcmdapi.NewConfig()
	config.CurrentContext = "manager"
	for name, handler := range clusters {
		server := httptest.NewServer(handler)
		defer server.Close()
		config.Clusters[name] = &clientcmdapi.Cluster{Server: server.URL}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, Namespace: "team"}
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // Ends a command that would wait for ever.
	defer cancel()
	var out, errs strings.Builder
	cmd := New(append([]string{"runhub", "--kubeconfig", path}, strings.Fields(line)...))
	cmd.SetOut(&out)
	cmd.SetErr(&errs)
	err = cmd.ExecuteContext(ctx)
	return out.String(), errs.String(), err
}

func send[T any](values ...T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for _, value := range values {
			_ = json.NewEncoder(w).Encode(value) // The client may have left.
		}
	}
}
