package install

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestBadFlagsAreNamed(t *testing.T) {
	valid, one := Options{Namespace: "ml", KueueNamespace: "kueue"}, []string{"a"}
	with := func(change func(*Request)) Request {
		request := Request{Options: valid}
		change(&request)
		return request
	}
	secret := func(name string) Request { return with(func(r *Request) { r.KueueSecrets = []string{"good", name} }) }
	for name, tc := range map[string]struct {
		request Request
		want    string
	}{
		"no namespace":                {Request{}, `--namespace: ""`},
		"capitals":                    {with(func(r *Request) { r.Namespace = "ML" }), `--namespace: "ML"`},
		"YAML for a namespace":        {with(func(r *Request) { r.Namespace = "a\nb: c" }), `--namespace: "a\nb: c"`},
		"no namespace for Kueue":      {with(func(r *Request) { r.KueueSecrets, r.KueueNamespace = one, "" }), `--kueue-namespace: ""`},
		"none for an added Secret":    {with(func(r *Request) { r.AddKueueSecrets, r.KueueNamespace = one, "" }), `--kueue-namespace: ""`},
		"a Secret with no name":       {secret(""), `--kueue-secret: ""`},
		"a wildcard":                  {secret("*"), `--kueue-secret: "*"`},
		"a Secret with its namespace": {secret("kueue/a"), `--kueue-secret: "kueue/a"`},
		"an added placeholder":        {with(func(r *Request) { r.AddKueueSecrets = []string{"NAME"} }), `--add-kueue-secret: "NAME"`},
		"an added group":              {with(func(r *Request) { r.AddSubjects = []string{"allUsers"} }), `--add-subject: "allUsers"`},
		"users replaced and added":    {with(func(r *Request) { r.Subjects, r.AddSubjects = one, one }), "--subject replaces"},
		"Secrets replaced and added":  {with(func(r *Request) { r.KueueSecrets, r.AddKueueSecrets = one, one }), "--kueue-secret replaces"},
		"a mode without a spoke":      {with(func(r *Request) { r.Repair, r.WithoutSpoke = RepairReport, true }), "--repair sets"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := tc.request.Check(); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
				t.Errorf("got %v, want it to start with %s", err, tc.want)
			}
		})
	}
}

func TestWhatIsLeftOpenStaysAsInstalled(t *testing.T) {
	list := strings.Fields
	lists := Earlier{Subjects: list("old"), KueueSecrets: list("a")}
	for name, tc := range map[string]struct {
		request Request
		earlier Earlier
		want    Options
	}{
		"no flag leaves the lists' objects alone": {Request{}, lists, Options{}},
		"a user replaces":                         {Request{Options: Options{Subjects: list("new")}}, lists, Options{Subjects: list("new"), KueueSecrets: list("a")}},
		"a user is added":                         {Request{AddSubjects: list("new")}, lists, Options{Subjects: list("old new"), KueueSecrets: list("a")}},
		"the first user is added":                 {Request{AddSubjects: list("new")}, Earlier{}, Options{Subjects: list("new")}},
		"a Secret replaces":                       {Request{Options: Options{KueueSecrets: list("b")}}, lists, Options{Subjects: list("old"), KueueSecrets: list("b")}},
		"a Secret is added":                       {Request{AddKueueSecrets: list("b")}, lists, Options{Subjects: list("old"), KueueSecrets: list("a b")}},
		"a user replaces, and a Secret is added": {
			Request{Options: Options{Subjects: list("new")}, AddKueueSecrets: list("b")}, lists, Options{Subjects: list("new"), KueueSecrets: list("a b")},
		},

		"the default namespace": {Request{Options: Options{Namespace: "default"}}, Earlier{}, Options{Namespace: "default"}},
		"the namespace stays":   {Request{Options: Options{Namespace: "default"}}, Earlier{Namespace: "ops"}, Options{Namespace: "ops"}},
		"the namespace moves":   {Request{Options: Options{Namespace: "ml"}, NamespaceGiven: true}, Earlier{Namespace: "ops"}, Options{Namespace: "ml"}},

		"report stays":              {Request{}, Earlier{Repair: RepairReport}, Options{Repair: RepairReport}},
		"safe stays":                {Request{}, Earlier{Repair: RepairSafe}, Options{Repair: RepairSafe}},
		"report narrows":            {Request{Options: Options{Repair: RepairReport}}, Earlier{Repair: RepairSafe}, Options{Repair: RepairReport}},
		"safe widens":               {Request{Options: Options{Repair: RepairSafe}}, Earlier{Repair: RepairReport}, Options{Repair: RepairSafe}},
		"no spoke stays":            {Request{}, Earlier{WithoutSpoke: true}, Options{WithoutSpoke: true}},
		"a mode adds the spoke":     {Request{Options: Options{Repair: RepairReport}}, Earlier{WithoutSpoke: true}, Options{Repair: RepairReport}},
		"without-spoke=false too":   {Request{WithoutSpokeGiven: true}, Earlier{WithoutSpoke: true}, Options{}},
		"but does not widen a role": {Request{WithoutSpokeGiven: true}, Earlier{Repair: RepairReport}, Options{Repair: RepairReport}},
		"the spoke is left out":     {Request{Options: Options{WithoutSpoke: true}, WithoutSpokeGiven: true}, Earlier{Repair: RepairReport}, Options{WithoutSpoke: true}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, tc.request.Over(tc.earlier), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
