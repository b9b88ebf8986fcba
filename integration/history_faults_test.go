package integration

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// endures plays a run from start to end during a fault, checks what tells of the fault, and returns the run's job.
func (u *cliUser) endures(hub *sandbox.Hub, namespace, name, fault string) *script {
	t := u.t
	t.Helper()
	s, _ := u.runToEnd(t, namespace, name)
	awaitMetric(t, hub, fmt.Sprintf("runhub_history_fault{fault=%q}", fault), 1)
	must(t, equal("complete", u.usage("--from "+s.js.CreationTimestamp.UTC().Format(time.RFC3339)).Complete, false))
	u.start("runhub doctor --config " + hub.ConfigFile + " --state-dir " + hub.StateDir).exits(1).prints(`^history\n(.*\n)*? +Failed .*` + fault)
	return s
}

// awaitFiled waits until the history has caught up, and expects so many runs in it.
func (u *cliUser) awaitFiled(hub *sandbox.Hub, runs int) {
	u.t.Helper()
	awaitMetric(u.t, hub, "runhub_history_fault", 0)
	u.awaitHistory()
	filed := parsed[v1alpha1.MLRunList](u.run("runhub runs --from yesterday --phase Succeeded -o json"))
	must(u.t, equal("runs in the history", len(filed.Items), runs))
}

func sqliteFaults(t *testing.T, r *rig) {
	// The hub gets a small disk, in a mount namespace of its own.
	state, onSmallDisk := r.StateDir(sandbox.HubClient), filepath.Join(t.TempDir(), "runhub")
	binary, err := filepath.Abs(runhub)
	must(t, errors.Join(err, os.MkdirAll(state, 0o700), os.WriteFile(onSmallDisk, fmt.Appendf(nil,
		"#!/bin/sh\nexec unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=8m none \"$0\" && exec \"$@\"' '%s' '%s' \"$@\"\n", state, binary), 0o700)))
	hub, err := r.StartHub(t.Context(), sandbox.HubOptions{Binary: onSmallDisk, Config: briskProbes})
	must(t, err)
	supervise(t, hub.Process)
	namespace := r.newNamespace(t)
	admin := r.newAdmin(t, namespace)
	admin.awaitHistory()
	filler := fmt.Sprintf("/proc/%d/root%s/filler", hub.PID(), state)
	must(t, equal("the disk is full", errors.Is(os.WriteFile(filler, make([]byte, 9<<20), 0o600), syscall.ENOSPC), true))
	admin.endures(hub, namespace, "full", "Full")
	must(t, os.Remove(filler))
	admin.awaitFiled(hub, 1)
	must(t, hub.Terminate(t.Context()))

	file, garbage := filepath.Join(state, "history.db"), bytes.Repeat([]byte("garbage\n"), 1000)
	must(t, os.WriteFile(file, garbage, 0o600))
	forged := forgeWhileUnbound(t, r)
	hub = r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + "retention: 1s\n"})
	must(t, equal("the user of a forged stamp", forged.await(phase(v1alpha1.PhaseQueued)).Status.User, ""))
	admin.endures(hub, namespace, "corrupt", "Corrupt").await(phase(v1alpha1.PhaseSucceeded)) // It has not expired.
	r.deleteNamespace(t, namespace)
	must(t, equal("the corrupt file", contentOf(t, file), garbage))
	must(t, os.Rename(file, file+".corrupt"))
	admin.awaitFiled(hub, 2)
}

func postgresFaults(t *testing.T, r *rig, server *sandbox.Postgres) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	admin := r.newAdmin(t, namespace)
	first, _ := r.runToEnd(t, namespace, "on-sqlite")
	first.deleteOnManager()
	must(t, r.Manager.Client.Delete(t.Context(), first.await()))
	admin.awaitFiled(hub, 1)
	backup := filepath.Join(t.TempDir(), "backup")
	admin.run("runhub backup - --state-dir " + hub.StateDir + " > " + backup)
	must(t, hub.Terminate(t.Context()))

	urlFile, err := server.NewDatabase(t.Context())
	must(t, err)
	hub = r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + fmt.Sprintf("history: {postgres: {urlFile: %q}}\n", urlFile)})
	admin.run("runhub restore - --config " + hub.ConfigFile + " < " + backup)
	admin.awaitFiled(hub, 1)

	must(t, server.Stop())
	admin.endures(hub, namespace, "stopped", "Unreachable")
	must(t, server.Start(t.Context()))
	admin.awaitFiled(hub, 2)

	server.Link.Hang()
	t.Cleanup(server.Link.Restore)
	r.runToEnd(t, namespace, "hung")
	r.deleteNamespace(t, namespace)
	awaitMetric(t, hub, `runhub_history_fault{fault="Unreachable"}`, 1)
	server.Link.Restore()
	admin.awaitFiled(hub, 3)
	must(t, equal("the log shows the password", strings.Contains(hub.Output(), server.Password), false))

	link(t, sandbox.HubClient, r.Manager).Cut()
	stranger, err := r.Manager.CertificateKubeconfig("root", "system:masters")
	must(t, err)
	must(t, equal("what a new reader lacks, while the hub cannot ask the manager", r.newUser(t, namespace, stranger).usage("").lacks()[0], "NoHistory"))
}
