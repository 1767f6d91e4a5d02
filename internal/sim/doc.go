// Package sim is the seeded simulator, all of which is in its tests, so that none
// of it can reach a binary. One seed picks a pipeline, a workload and faults, runs
// the real handlers in package world, and holds the outcome against a model.
// docs/simulator.md says how to run it.
package sim
