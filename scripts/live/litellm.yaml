model_list:
  - model_name: small
    litellm_params:
      model: hosted_vllm/small
      api_base: http://127.0.0.1:8080/v1
      api_key: none
litellm_settings:
  telemetry: false
