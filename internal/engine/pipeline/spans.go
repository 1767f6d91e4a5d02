package pipeline

import "sort"

// Span is a stage's keys from one place in their stored order up to the next span's, and how many lanes they are spread over.
type Span struct {
	_     struct{} `cbor:",toarray"`
	From  string
	Lanes int
}

// Spans cover all of a stage's keys, while those move to another number of lanes a part at a time.
type Spans []Span

// LanesAt returns the number of lanes of the keys at one place in the order.
func (s Spans) LanesAt(order string) int {
	return s[sort.Search(len(s)-1, func(i int) bool { return s[i+1].From > order })].Lanes
}

// WithSpans returns the plan by which a pipeline runs while its keys are on their way, given
// by stage. It has at least two lanes, and needs no function or queue that the pipeline lacks.
func (p *Pipeline) WithSpans(lanes int, spans map[string]Spans) *Pipeline {
	other := p.unplannedCopy()
	if !p.Auto && p.Lanes == 1 {
		for _, s := range p.Stages {
			if !s.ByPosition {
				other.sharedHandler = s.Handler
			}
		}
	}
	other.Lanes = lanes
	other.plan()
	for _, s := range other.Stages {
		if s.Lanes > 1 {
			s.Spans = spans[s.Name]
		}
	}
	return other
}
