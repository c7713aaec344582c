package redact

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Secret is an input value that a service's log may repeat.
type Secret struct {
	// Name is that of its variable, header or flag, if it has one.
	Name, Value string
}

// Secrets mask known values in text for the terminal, which CI often publishes. They cannot mask a secret
// that the service got elsewhere, so masked text is still never saved.
type Secrets []Secret

var (
	// Each token of a value is masked too, since a log may have one line of it, one field, or an escaped form.
	tokenPattern = regexp.MustCompile(`[\w.~%+-]+`)
	assignment   = regexp.MustCompile(`([\w-]+)=([^\s&]+)`)
	password     = regexp.MustCompile(`://[^/:@]*:([^/]+)@`)
	secretName   = regexp.MustCompile(`(?i)(pass(word|wd)?|pwd|secret|token|key|auth(orization)?)$`)
	fileName     = regexp.MustCompile(`^[\w./-]+\.[a-z]{1,2}$`)
)

// CommandSecrets lists a command's arguments, apart from flags and file names, which an error may need to name.
// Of a shell script it lists the assignments.
func CommandSecrets(command []string, dir string) (secrets Secrets) {
	for i, argument := range command {
		switch {
		case isExistingFile(argument, dir):
		case assignment.MatchString(argument):
			secrets = append(secrets, findNamedParts(argument)...)
		case i == 0, strings.HasPrefix(argument, "--") && isCommonPhrase(argument, 0), command[i-1] == "-c":
		case len(argument) > 2 && argument[0] == '-': // as in -pPASSWORD
			secrets = append(secrets, Secret{Value: argument[2:]})
		case strings.HasPrefix(command[i-1], "--") || !fileName.MatchString(argument):
			secrets = append(secrets, Secret{command[i-1], argument})
		}
	}
	return secrets
}

func findNamedParts(text string) (parts Secrets) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		parts = append(parts, Secret{match[1], match[2]})
	}
	for _, match := range password.FindAllStringSubmatch(text, -1) {
		parts = append(parts, Secret{"password", match[1]})
	}
	return parts
}

// needsMasking is false for a short value such as 1 or true, which would match in every line of a log.
func (s Secret) needsMasking() bool {
	minLength := 6
	if secretName.MatchString(s.Name) {
		minLength = 1
	} else if strings.ContainsAny(s.Value, "0123456789") {
		minLength = 5
	}
	return len(s.Value) >= minLength
}

// Mask replaces the secrets in text by Placeholder.
func (s Secrets) Mask(text string) string {
	var forms Secrets
	for _, secret := range s {
		lastWord := secret.Value[strings.LastIndex(secret.Value, " ")+1:] // the token of "Bearer TOKEN"
		forms = append(forms, secret, Secret{secret.Name, url.QueryEscape(secret.Value)}, Secret{secret.Name, lastWord})
		forms = append(forms, findNamedParts(secret.Value)...)
		for _, part := range tokenPattern.FindAllString(secret.Value, -1) {
			if !isCommonPhrase(part, 0) {
				forms = append(forms, Secret{Value: part})
			}
		}
	}
	slices.SortFunc(forms, func(a, b Secret) int { return cmp.Compare(len(b.Value), len(a.Value)) })
	var pairs []string
	for _, form := range forms {
		if form.needsMasking() {
			pairs = append(pairs, form.Value, Placeholder)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// MaskError applies Mask to an error's message.
func (s Secrets) MaskError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(s.Mask(err.Error()))
}
