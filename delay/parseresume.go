package delay

import (
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

// resumed reads a request that has delay-resume.
func (f *fields) resumed(at time.Time) (Request, error) {
	state, err := resume.Parse(string(f.trimmed(fieldResume)))
	if err != nil {
		return Request{}, f.refuse(CodeBadValue, fieldResume, err.Error()+"; leave this header to bridge import")
	}
	needed := []field{fieldID, fieldUntil}
	if state.Kind == resume.Letter || state.Kind == resume.Skipped {
		needed = []field{fieldID, fieldUniqueFor}
	}
	for _, which := range needed {
		if !f.has(which) {
			return Request{}, f.refuse(CodeConflict, fieldResume, "needs "+fieldNames[which]+"; add that, or remove this")
		}
	}

	if state.Kind == resume.Schedule {
		return f.resumedSchedule(at, state)
	}
	return f.withoutTarget(at)
}

func (f *fields) resumedSchedule(at time.Time, state resume.State) (Request, error) {
	if err := f.checkCombination(); err != nil {
		return Request{}, err
	}
	request, err := f.schedule(at, state.Run)
	switch loop := request.Loop; {
	case err != nil:
		return Request{}, err
	case loop == nil && (state.Run > 1 || state.AfterWait):
		return Request{}, f.refuse(CodeConflict, fieldResume, "is at a place in a loop; add delay-every or delay-cron")
	case loop == nil:
	case loop.Times > 0 && state.Run > loop.Times:
		return Request{}, f.refuse(CodeConflict, fieldTimes, "ends the loop before run "+strconv.FormatInt(state.Run, 10)+", where it resumes; write a higher count")
	default:
		loop.StartsAfterWait = state.AfterWait
	}
	return request, nil
}

// withoutTarget reads what is no schedule. As with a cancel, its other headers are not read.
func (f *fields) withoutTarget(at time.Time) (request Request, err error) {
	request.Partition = AnyPartition
	if request.ID, err = f.id(); err != nil {
		return Request{}, err
	}
	if request.UniqueFor, err = f.uniqueFor(); err != nil {
		return Request{}, err
	}
	if request.Due, err = f.start(at, nil); err != nil {
		return Request{}, err
	}
	return request, nil
}
