package sandbox

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

const (
	// raceLog is how the race detector's files begin, in the folder of the logs.
	raceLog = "race"
	// mutationAlarm is what client-go prints before it panics over a changed object in a cache.
	mutationAlarm = "] ALTERED!"
)

// RaceEnv returns the environment variable by which a program's race reports reach Alarms(dir),
// whatever becomes of its output and its exit code.
func RaceEnv(dir string) string {
	return `GORACE=log_path="` + filepath.Join(dir, "logs", raceLog) + `"`
}

// detectors returns the environment in which a program reports its own faults. The mutation detector
// is slow, so it is only for those that were built with the race detector.
func (s *Sandbox) detectors(program string) []string {
	env := []string{RaceEnv(s.dir)} // For any program, since kubectl may run the plugin.
	if build, err := buildinfo.ReadFile(program); err == nil && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		env = append(env, "KUBE_CACHE_MUTATION_DETECTOR=true")
	}
	return env
}

// Alarms returns each data race, and each change to a cached object, that a program has reported in
// the sandbox in dir.
func Alarms(dir string) error {
	logs := filepath.Join(dir, "logs")
	files, err := os.ReadDir(logs)
	alarms := []error{err}
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(logs, file.Name()))
		switch _, difference, mutated := strings.Cut(string(content), mutationAlarm); {
		case err != nil:
			alarms = append(alarms, err)
		case strings.HasPrefix(file.Name(), raceLog+"."):
			alarms = append(alarms, fmt.Errorf("%s reports a data race:\n%.8000s", file.Name(), content))
		case mutated:
			alarms = append(alarms, fmt.Errorf("%s reports a change to a cached object:%.8000s", file.Name(), difference))
		}
	}
	return errors.Join(alarms...)
}
