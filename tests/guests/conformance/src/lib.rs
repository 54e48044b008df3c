//! The fixtures that the official conformance suite asks a server for.

mod documents;
mod media;
mod questions;
mod tasks;
mod tools;

toolcell_sdk::export!(
    tools::test_simple_text,
    tools::test_image_content,
    tools::test_audio_content,
    tools::test_embedded_resource,
    tools::test_multiple_content_types,
    tools::test_error_handling,
    tools::test_tool_with_progress,
    tools::test_tool_with_logging,
    tools::test_logging_tool,
    tools::test_trigger_tool_change,
    tools::test_trigger_prompt_change,
    tools::test_trigger_resource_update,
    tools::test_custom_header,
    tools::json_schema_2020_12_tool,
    questions::test_sampling,
    questions::test_elicitation,
    questions::test_elicitation_sep1034_defaults,
    questions::test_elicitation_sep1330_enums,
    questions::test_missing_capability,
    questions::test_streaming_elicitation,
    questions::test_input_required_result_elicitation,
    questions::test_input_required_result_sampling,
    questions::test_input_required_result_list_roots,
    questions::test_input_required_result_request_state,
    questions::test_input_required_result_multiple_inputs,
    questions::test_input_required_result_multi_round,
    questions::test_input_required_result_tampered_state,
    questions::test_input_required_result_capabilities,
    questions::test_input_required_result_prompt,
    tasks::greet,
    tasks::slow_compute,
    tasks::failing_job,
    tasks::protocol_error_job,
    tasks::confirm_delete,
    tasks::multi_input,
    tasks::test_tool_with_task,
    documents::static_text,
    documents::static_binary,
    documents::watched_resource,
    documents::template,
    documents::test_simple_prompt,
    documents::test_prompt_with_arguments,
    documents::test_prompt_with_embedded_resource,
    documents::test_prompt_with_image,
);
