package main

// Flaw is what is wrong with the operator, if anything.
type Flaw string

const (
	// indexesFirst takes the first of a list that may have no items.
	indexesFirst Flaw = "indexes-first"
	// tombstone takes whatever was deleted for a Board.
	tombstone Flaw = "tombstone"
	// skipsStep saves a mark before the step that it stands for.
	skipsStep Flaw = "skips-step"
	// needsChild keeps its finalizer when the ConfigMap is gone already.
	needsChild Flaw = "needs-child"
	// forgetsChild leaves the ConfigMap behind.
	forgetsChild Flaw = "forgets-child"
	// spins requeues at once, for ever.
	spins Flaw = "spins"
	// neverRetries drops each error.
	neverRetries Flaw = "never-retries"
	// ignoresLease reconciles whether or not it is the leader.
	ignoresLease Flaw = "ignores-lease"
	// secondRequeue panics when it is requeued for the second time.
	secondRequeue Flaw = "second-requeue"
	// flips changes its ConfigMap for ever, too slowly for a hot loop.
	flips Flaw = "flips"
	// flipsAtFirst is no flaw: it does the same only for the first half minute of a Board.
	flipsAtFirst Flaw = "flips-at-first"
	// watchdog is no flaw, unless a timer of its own fires seconds late.
	watchdog Flaw = "watchdog"
	// protects is no flaw: it keeps a deleted Board whose annotation asks for that.
	protects Flaw = "protects"
	// noFinalizer is no flaw, but the twin of tombstone.
	noFinalizer Flaw = "no-finalizer"
)

func (f Flaw) leavesChildToCollector() bool {
	return f == tombstone || f == noFinalizer
}
