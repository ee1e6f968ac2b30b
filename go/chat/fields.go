package chat

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// These tables follow the types of the openai and anthropic Python packages. A field that none of them lists is
// searched, so a gap here can spoil a request but not leak one.

var (
	identifier = regexp.MustCompile(`^[\w$./:+=|-]*$`)
	setting    = regexp.MustCompile(`^[a-z][a-z0-9_./-]*$`)
	fieldName  = regexp.MustCompile(`^[a-z_$][\w-]*$`)
	timeField  = regexp.MustCompile(`_(at|ms|time)$`)
	randomID   = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(:\d{1,4})?$`)
	dataURL    = regexp.MustCompile(`^data:[\w/.+;=-]{0,100};base64,\S{64}`)
	// OpenAI encrypts some arguments of Codex's tools, such as a subagent's task, as Fernet tokens.
	encryptedArgument = regexp.MustCompile(`^gAAAAA[\w-]+=*$`)
)

// onlyFile says whether no text follows the file that a data URL holds.
func onlyFile(url string) bool {
	_, file, _ := strings.Cut(url, ",")
	return strings.Trim(file, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=") == ""
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for _, word := range strings.Fields(words) {
		set[word] = true
	}
	return set
}

// history lists the top-level fields that make up the prompt, in the order in which the provider reads them.
// The others are masked after these, so that a field that changes with each request renumbers nothing.
var history = strings.Fields(`tools functions response_format text output_config output_format system instructions
	prompt messages input`)

// keptAtTop are the top-level fields that hold no text of the user's, and that the provider checks.
var keptAtTop = setOf(`model seed logit_bias max_tokens max_completion_tokens max_output_tokens
	fallback_credit_token resumption`)

// structuredAtTop are the other top-level fields whose parts the tables below describe.
var structuredAtTop = setOf(`access_programs audio background_options betas billing_policy cache_control compaction
	container context_management conversation diagnostics encoding_format fallbacks function_call image include
	inference_geo mcp_servers modalities moderation prediction previous_response_id prompt_cache_options
	prompt_cache_retention reasoning reasoning_effort service_tier speed stop stop_sequences stream_options thinking
	thread tool_choice truncation user_profile_id verbosity web_search_options workspace_id`)

// structuredBelow are the deeper fields whose objects the tables describe. In any other object, a field called id or
// type is the user's own. The last two lines are for Codex, and for compatible servers, which put signatures there.
var structuredBelow = setOf(`acknowledged_safety_checks action actions add allowed_tools always annotations approximate
	block_binding caching caller citations clear_at_least client_tool_results configs content crop custom default_config
	definition edits environment error experimental file filters format frames from function grammar hybrid_search
	image_settings json_schema keep logprobs moderation_details never operation outcome output output_config outputs
	path pending_safety_checks persistent policy prompt_cache_breakpoint ranking_options reference remove replace
	require_approval results server_tool_results size skills source sources state_changes summary svg svg_usage tabs
	task_budget text to tool tool_calls tool_changes tool_configuration tool_references tools transformations trigger
	url_sources user_input user_location variables voice
	internal_chat_message_metadata_passthrough content_item_metadata provenance
	extra_content google provider_specific_fields reasoning_details thinking_blocks`)

// settingFields keep a value that is one lower-case word.
var settingFields = setOf(`action allowed_callers background betas bill_to button clear_at complexity context
	content_item_kinds context_compression cyber deadline detail display effort encoding_format environment error_code
	execution fallbacks file_type format function_call generate_summary include inference_geo input_fidelity keep
	media_type modalities mode moderation moderation_stage output_format oversized_image phase prefix_mismatch_behavior
	quality ranker reason reasoning_effort require_approval response_inclusion role search_content_types
	search_context_size service_tier speed status stop_reason summary syntax tool_choice truncation type verbosity
	voice`)

// idFields keep a value that is an identifier.
var idFields = setOf(`allowed_domains allowed_tools approval_request_id blocked_domains call_id caller_id
	clear_tool_inputs comparison_response_id completion_window connector_id container container_id continuation_id
	conversation country current_time deadline download_id exclude_tools file_id file_ids fingerprint id item_id key keys
	mcp_server_name memory_limit model namespace previous_message_id previous_response_id prompt_cache_retention
	retrieved_at server_label server_name signature size skill_id tab_id thought_signature thought_signatures timezone
	tool_call_id tool_id tool_name tool_names tool_use_id toolset_name ttl tunnel_id turn_id user_profile_id
	vector_store_ids version workspace_id`)

// keptFields are kept whatever they hold: the provider's own data, and what it needs to reach a tool's server.
var keptFields = setOf(`encrypted_content encrypted_index encrypted_stdout network_policy`)
var keptInMCP = setOf(`authorization authorization_token headers server_url url`)

// named are the fields whose objects have a name that belongs to a tool or a schema, and not to a person.
var named = setOf(`function function_call functions tools tool custom json_schema tool_choice skills`)

// dataFields hold JSON of the user's own making, in which no key has a meaning to the provider.
var dataFields = map[string]leafTest{
	"input": userData, "arguments": userData, "env": userData, "attributes": userData, "metadata": userData,
	"input_examples": settings,
	// OpenAI's client adds these to an answer, and sends them back with it.
	"parsed": userData, "parsed_arguments": userData, "parsed_output": userData,
}

var (
	schemaFields   = setOf(`parameters input_schema output_schema schema`)
	schemaMaps     = setOf(`properties patternProperties dependentSchemas definitions $defs`)
	schemaValues   = setOf(`enum const default example examples`)
	schemaKeywords = setOf(`type format required dependentRequired dependencies propertyOrdering discriminator
		contentEncoding contentMediaType $ref $dynamicRef $anchor $dynamicAnchor $id $schema`)
)

// resultParts are the types of the parts that a tool's result may have, besides files.
var resultParts = setOf(`text input_text output_text encrypted_content search_result document tool_reference browser_state`)

// compactionTypes ask the provider to compact the history, or hold what it made of it.
var compactionTypes = setOf(`compaction compaction_summary compaction_trigger context_compaction`)

// An object is or names a file if it has one of fileTypes, or a value in one of fileFields.
var (
	fileTypes = setOf(`audio audio_url base64 computer_screenshot container_upload file image image_url input_audio
		input_file input_image input_video input_video_reference video video_url`)
	fileFields = setOf(`audio audio_url file_data file_url image_url images input_audio input_image_mask video_id video_url`)
)

// object is a JSON object's members, by their keys in lower case, which is how some servers match them.
type object map[string]gjson.Result

func fold(key string) string { return strings.ToLower(strings.ToUpper(key)) }

func (o object) has(key string) bool {
	return o[key].Type != gjson.Null && o[key].Raw != `""` && o[key].Raw != "[]"
}

// fromModel says whether a message, or an item of the Responses API, was written by the language model.
func (o object) fromModel() bool {
	kind := o["type"].Str
	return o["role"].Str == "assistant" || strings.HasSuffix(kind, "_call") || compactionTypes[kind] ||
		slices.Contains([]string{"reasoning", "program", "mcp_approval_request"}, kind)
}

// isResult says whether the object is what one of the client's tools returned.
func (o object) isResult() bool {
	role, kind := o["role"].Str, o["type"].Str
	return role == "tool" || role == "function" || kind == "tool_result" || kind == "mcp_tool_result" ||
		strings.HasSuffix(kind, "_call_output")
}

// isPart says whether an object in a message's content or a tool's output has a shape of the API's. Otherwise it is a
// record that the app did not turn into a string, which the provider will read before it objects. A tool's records
// often have a type of their own, so in its result only the listed types count.
func (o object) isPart(inResult bool) bool {
	if inResult && o.has("type") {
		return resultParts[o["type"].Str] || fileTypes[o["type"].Str]
	}
	return o.has("type") || o.has("outcome") || o.has("frames") || o.fileField("") != nil
}

// isFilePart says whether a part is a file, in a place where a text may stand too.
func (o object) isFilePart() bool {
	kind, source := o["type"].Str, o["source"].Get("type").Str
	return fileTypes[kind] && kind != "computer_screenshot" || kind == "document" && (fileTypes[source] || source == "url")
}

// providersOwn says whether the object is thinking, or the result of a tool that the provider ran. Such an object
// comes back as history and may be checked then, so it keeps its placeholders.
func (o object) providersOwn() bool {
	kind := o["type"].Str
	return slices.Contains([]string{"thinking", "redacted_thinking"}, kind) || compactionTypes[kind] ||
		strings.HasPrefix(kind, "reasoning") || o.sealed()
}

// sealed says whether the provider would notice a change in the object.
func (o object) sealed() bool {
	switch kind := o["type"].Str; kind {
	case "redacted_thinking", "reasoning.encrypted":
		return true
	case "thinking", "reasoning", "reasoning.text", "compaction", "compaction_summary", "context_compaction":
		return o.has("signature") || o.has("encrypted_content")
	case "web_search_result_location":
		return o.has("encrypted_index")
	default:
		return strings.HasSuffix(kind, "_tool_result") && kind != "mcp_tool_result"
	}
}

// fileField returns a test for the fields that hold the object's file, or nil if it has none.
func (o object) fileField(parent string) func(key string) bool {
	kind := o["type"].Str
	for key := range o {
		if fileFields[key] && o.has(key) {
			return func(key string) bool { return fileFields[key] }
		}
	}
	switch {
	case fileTypes[kind] || parent == "source" && kind == "url":
		return func(key string) bool { return key == "data" || key == "url" }
	case kind == "image_generation_call" && o.has("result"):
		return func(key string) bool { return key == "result" }
	}
	return nil
}

// keeps says whether a string in this field is a setting or an id.
func keeps(key, value string) bool {
	return settingFields[key] && setting.MatchString(value) || idFields[key] && identifier.MatchString(value)
}
