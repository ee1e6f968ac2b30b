# A whole configuration for the LiteLLM proxy, with `piicrf-sidecar serve` in place of Presidio:
#   litellm --config deploy/litellm.yaml
# The sidecar refuses `presidio_ad_hoc_recognizers`; give it a policy file instead.
model_list:
  - model_name: gpt-4o-mini
    litellm_params:
      model: openai/gpt-4o-mini

guardrails:
  - guardrail_name: piicrf
    litellm_params:
      guardrail: presidio
      mode: pre_call
      default_on: true
      presidio_analyzer_api_base: http://127.0.0.1:8471
      presidio_anonymizer_api_base: http://127.0.0.1:8471
      output_parse_pii: true # or the client gets placeholders in the answer
      presidio_filter_scope: input # or LiteLLM masks the restored answer a second time
      # Without this list, the arguments of earlier tool calls reach the provider unmasked. An entity that is not in it
      # is not masked. `curl 127.0.0.1:8471/supportedentities` prints all, and the sidecar refuses any other.
      pii_entities_config:
        AGE: MASK
        CREDIT_CARD: MASK
        DATE_TIME: MASK
        EMAIL_ADDRESS: MASK
        IBAN_CODE: MASK
        IDCARDNUM: MASK
        IP_ADDRESS: MASK
        LICENSEPLATENUM: MASK
        LOCATION: MASK
        MAC_ADDRESS: MASK
        NATIONALID: MASK
        ORGANIZATION: MASK
        PASSWORD: MASK
        PERSON: MASK
        PHONE_NUMBER: MASK
        SECURITYTOKEN: MASK
        URL: MASK
        USERNAME: MASK
        US_DRIVER_LICENSE: MASK
        US_ITIN: MASK
        US_PASSPORT: MASK
        US_SSN: MASK
