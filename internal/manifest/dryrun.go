package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/kube"
)

const dryRunQuery = "?dryRun=All&fieldValidation=Ignore&fieldManager=kubeneeds"

var errNoRoom = errors.New("the pod exists, and its quota has no room to try another")

// send returns the object as the server would store it.
func send(ctx context.Context, client *kube.Client, collection string, o *Object, body []byte) ([]byte, error) {
	create := kube.Request{Method: http.MethodPost, Path: collection + dryRunQuery, Body: body}
	stored, err := client.Do(ctx, create)
	// An object that exists is tried as an update. It may also trip over its own ports, addresses and quota.
	mayExist := kube.Code(err) == http.StatusConflict || says(err, "already allocated") || says(err, "exceeded quota")
	if !mayExist || o.Name == "" {
		return stored, err
	}
	stored, updateErr := client.Do(ctx, kube.Request{
		Method:      http.MethodPatch,
		Path:        collection + "/" + url.PathEscape(o.Name) + dryRunQuery,
		ContentType: "application/merge-patch+json",
		Body:        body,
	})
	switch code := kube.Code(updateErr); {
	case code == http.StatusNotFound:
		return nil, err // another object holds them
	case code != http.StatusUnprocessableEntity || o.Kind != "Pod":
		return stored, updateErr
	}
	// An update would undo what admission added, and a pod cannot change. Its successor is tried instead.
	if create.Body, err = withGeneratedName(body); err != nil {
		return nil, err
	}
	if stored, err = client.Do(ctx, create); says(err, "exceeded quota") {
		return nil, errNoRoom
	}
	return stored, err
}

func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

// withGeneratedName makes an object's name the prefix of one that the server chooses.
func withGeneratedName(body []byte) ([]byte, error) {
	var object, metadata map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(body, &object), json.Unmarshal(object["metadata"], &metadata)); err != nil {
		return nil, err
	}
	if name, ok := metadata["name"]; ok {
		metadata["generateName"] = name
		delete(metadata, "name")
	}
	object["metadata"], _ = json.Marshal(metadata) // it was just decoded
	return json.Marshal(object)
}
