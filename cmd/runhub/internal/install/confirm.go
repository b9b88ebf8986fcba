package install

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Terminal is where a person can be asked.
type Terminal struct {
	In  io.Reader
	Out io.Writer
}

// confirm says what would be lost, and where, and fails unless the answer is yes.
func (u *uninstaller) confirm(ctx context.Context, found installation) error {
	var question strings.Builder
	fmt.Fprintf(&question, "This deletes for good, from %s:\n", u.Target)
	for _, crd := range found.crds {
		count, err := u.count(ctx, schema.ParseGroupResource(crd.Name))
		if err != nil {
			return explain(err)
		}
		fmt.Fprintf(&question, "%8d %s, and their CRD\n", count, crd.Name)
	}
	fmt.Fprintf(&question, "%8d roles, bindings, ServiceAccounts and Leases\n", len(found.access)+len(found.leases))
	if !u.Terminal.agrees(ctx, question.String()) {
		return errors.New("nothing was changed, because the answer was not yes; leave out --delete-history to keep the history")
	}
	return nil
}

func (u *uninstaller) count(ctx context.Context, resource schema.GroupResource, options ...client.ListOption) (count int, err error) {
	kind, err := u.client.RESTMapper().KindFor(resource.WithVersion(""))
	if meta.IsNoMatchError(err) {
		return 0, nil // The CRD was never served.
	} else if err != nil {
		return 0, fmt.Errorf("counting %s: %w", resource, err)
	}
	_, err = u.list(ctx, kind, func(*stored) bool {
		count++
		return false
	}, options...)
	return count, err
}

// agrees asks, and takes only a whole line of yes or y for a yes.
func (t *Terminal) agrees(ctx context.Context, question string) bool {
	fmt.Fprint(t.Out, question, "Type yes to go on: ")
	// Ctrl-C cancels ctx but cannot interrupt a read, so the read runs in a goroutine that may last until the process exits.
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := bufio.NewReader(t.In).ReadString('\n'); err == nil {
			lines <- line
		}
	}()
	select {
	case line, entered := <-lines:
		if entered {
			answer := strings.ToLower(strings.TrimSpace(line))
			return answer == "yes" || answer == "y"
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(t.Out) // The user did not press Enter, so the prompt's line is still open.
	return false
}
