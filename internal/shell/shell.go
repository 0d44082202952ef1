// Package shell finds the commands that a shell script runs, without running it.
package shell

import (
	"errors"

	"mvdan.cc/sh/v3/syntax"
)

// Opaque stands, in a word, for text that is known only at run time.
const Opaque = "\x00"

// Certainty says how sure it is that the script fails without a command.
type Certainty uint8

// The certainties, surest first.
const (
	// Always is a command on the script's main line.
	Always Certainty = iota
	// Sometimes is one in a branch, or one whose failure is handled.
	Sometimes
	// Guarded is one that the script looks for first.
	Guarded
)

// Preparation is what earlier commands of the script did to a program's file.
type Preparation uint8

// The preparations.
const (
	Untouched Preparation = iota
	MadeExecutable
	// Created covers a file that is copied, linked, written or installed.
	Created
)

// Command is one simple command that is neither a builtin nor a function.
type Command struct {
	// Words holds the name and the arguments, which may hold [Opaque].
	Words       []string
	Line        int
	Certainty   Certainty
	Preparation Preparation
	// Written is set for a command of another script that this one writes out.
	Written bool
	// Vars holds the NAME=VALUE pairs that the script passes on to it.
	Vars []string
	// Dir is where the script has changed to, or "".
	Dir string
}

// Script is a script and what it is started with.
type Script struct {
	Text string
	// Name is the path that it is started by; "" if that is not known.
	Name string
	// Args are the positional parameters; nil if they are not known.
	Args []string
	// Getenv gives the environment.
	Getenv func(name string) string
	// Source returns the text of a file that the script reads with ".".
	Source func(name string) (string, bool)

	isWritten bool
}

// maxSteps limits the work on one script, with all that it sources.
const maxSteps = 200_000

// Commands returns the script's commands in order. With an error, they are
// those that were found before it.
func (s Script) Commands() ([]Command, error) {
	statements, err := parse(s.Text)
	if err != nil {
		return nil, err
	}
	w := &walker{
		Script: s, steps: maxSteps, vars: map[string]string{}, exported: map[string]bool{},
		functions: map[string]*syntax.Stmt{}, active: map[string]bool{},
		probed: map[string]bool{}, mentioned: map[string]bool{}, prepared: map[string]Preparation{},
	}
	w.statements(statements, Always)
	if w.steps < 0 {
		return w.commands, errors.New("it takes too many steps to follow")
	}
	return w.commands, nil
}
