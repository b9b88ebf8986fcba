// Package model is what the hub, the spoke and the command line agree on about a run: what is seen of
// a job and of its Workloads, how that is dated, and how a record's times and pods add up.
//
// It is pure. It has no client, and knows no kind by name: package kinds reduces each to a Job.
package model
