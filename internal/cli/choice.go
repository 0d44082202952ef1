package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value *string
	valid []string
}

func addChoice(cmd *cobra.Command, value *string, name, shorthand, usage string, valid ...string) {
	cmd.Flags().VarP(choice{value, valid}, name, shorthand, usage+": "+strings.Join(valid, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(valid, cobra.ShellCompDirectiveNoFileComp)))
}

func (c choice) String() string { return *c.value }
func (choice) Type() string     { return "string" }

func (c choice) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(c.valid, text) {
		return fmt.Errorf("valid values are %s", strings.Join(c.valid, ", "))
	}
	*c.value = text
	return nil
}
