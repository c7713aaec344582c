// Package experiment runs and saves series of trials: a run with its repeats, a sweep, a matrix, a limit search,
// an audit and a nightly run. It renders nothing: results are returned, and progress goes to callbacks.
package experiment
