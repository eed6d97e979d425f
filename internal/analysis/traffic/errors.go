package traffic

import (
	"fmt"
	"slices"
)

// takeErrors fills in the errors from views of the same requests.
func (t *Traffic) takeErrors(views []*view) {
	// Only the kernel sees a reset, and only a log a status, so the most that any saw is the least there were.
	abandoned := 0.0
	for _, v := range views {
		abandoned = max(abandoned, v.abandoned)
	}
	views = slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return v.failed == nil })
	if len(views) == 0 {
		if abandoned > 0 {
			t.ErrorRatio = new(abandoned / (t.Requests + abandoned))
			t.ErrorsIncomplete = "the errors are only requests that got no answer, since no status was seen"
		}
		return
	}
	first := views[0]
	t.Failed = *first.failed
	switch {
	case first.name != t.Source:
		t.ErrorSource = first.name
	case first.maybeFailed > 0 && len(views) > 1:
		t.Failed, t.ErrorSource = t.Failed+min(first.maybeFailed, *views[1].failed+max(0, abandoned-t.Failed)), views[1].name
	case first.maybeFailed > 0:
		t.Failed += first.maybeFailed
		t.Notes = append(t.Notes, fmt.Sprintf("The errors may include 4xx answers, which %s does not tell apart.", first.name))
	}
	if first.isTool { // it has counted what it gave up on
		abandoned = 0
	}
	t.Failed = min(t.Failed, t.Requests)
	if t.Requests+abandoned > 0 {
		t.ErrorRatio = new((t.Failed + abandoned) / (t.Requests + abandoned))
	}
}
