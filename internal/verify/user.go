package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// LookUpUser reads USER[:GROUP] as container runtimes do. If a name is unknown
// it returns the superuser and a finding.
func LookUpUser(root *rootfs.Root, spec string) (rootfs.User, *finding.Finding) {
	userName, groupName, _ := strings.Cut(spec, ":")
	if userName == "" && groupName == "" {
		return rootfs.User{}, nil
	}
	missing := func(name, file string) (rootfs.User, *finding.Finding) {
		return rootfs.User{}, &finding.Finding{
			Rule: finding.MissingUser, Severity: finding.Error, Subject: spec, Missing: name,
			Message: fmt.Sprintf("no container can start: %s is not in %s", name, file),
			Fix:     fmt.Sprintf("add %s to %s, or give USER as numbers", name, file),
		}
	}
	uid, numeric := parseID(userName)
	user := rootfs.User{UID: uid}
	account := findRecord(records(root, "/etc/passwd"), userName, numeric)
	if account != nil {
		user.UID, _ = parseID(account[2])
		user.GID, _ = parseID(account[3])
	} else if !numeric && userName != "" {
		return missing(userName, "/etc/passwd")
	}
	groups := records(root, "/etc/group")
	if groupName != "" {
		user.GID, numeric = parseID(groupName)
		if !numeric {
			group := findRecord(groups, groupName, false)
			if group == nil {
				return missing(groupName, "/etc/group")
			}
			user.GID, _ = parseID(group[2])
		}
	}
	for _, group := range groups {
		if gid, ok := parseID(group[2]); ok && account != nil && slices.Contains(strings.Split(group[3], ","), account[0]) {
			user.Groups = append(user.Groups, gid)
		}
	}
	return user, nil
}

func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err == nil
}

// records returns the lines of passwd or group, each with at least four fields.
func records(root *rootfs.Root, file string) [][]string {
	content, _ := root.ReadFile(file)
	var all [][]string
	for line := range strings.Lines(string(content)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) >= 3 && !strings.HasPrefix(fields[0], "#") {
			all = append(all, append(fields, ""))
		}
	}
	return all
}

func findRecord(all [][]string, key string, byID bool) []string {
	for _, record := range all {
		if byID && record[2] == key || !byID && record[0] == key {
			return record
		}
	}
	return nil
}
