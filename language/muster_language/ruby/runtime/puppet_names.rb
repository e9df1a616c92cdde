# frozen_string_literal: true

module Muster
  # The names of the methods that Puppet 7 or 8 has on the objects that modules can reach. They tell a module's own
  # helper from a replacement of a part of the compiler, and keep `respond_to?` true to Puppet.
  module PuppetNames
    UTILITIES = %i[
      absolute_path? adderrorcontext alert benchmark build_exception_trace clear_deprecation_warnings
      clear_environment create_erb crit debug default_env deprecation_warning deterministic_rand
      deterministic_rand_int devfail emerg err error_context exceptwrap exit_on_fail format_backtrace format_exception
      get_deprecation_offender get_env get_environment info is_resource? is_resource_parameter?
      issue_deprecation_warning log_and_raise log_deprecations_to_file log_exception log_metadata log_source
      merge_environment notice path_to_uri puppet_deprecation_warning replace_file rfc2396_escape safe_posix_fork
      send_log set_env skip_external_facts symbolizehash thinmark uri_encode uri_query_encode uri_to_path uri_unescape
      warn_once warning which withenv
    ].freeze
    # By class. A name that ends in a dot stands for a module's own methods.
    METHODS = {
      'Puppet::Parser::Scope' => %i[
        [] []= adderrorcontext alert assert_class_and_title bound? call_function catalog class_scope class_set
        compiler crit debug deep_freeze defaults define_settings devfail effective_symtable emerg enclosing_scope
        environment ephemeral_from ephemeral_level err error_context exceptwrap exist? extend_with_functions_module
        find_builtin_resource_type find_defined_resource_type find_definition find_global_scope find_hostclass
        find_resource_type findresource get_local_variable handle_not_found has_enclosing_scope? has_local_variable?
        info inherited_scope is_classscope? is_default? is_nodescope? is_topscope? lookup_qualified_variable
        lookupdefaults lookuptype lookupvar merge_settings new_ephemeral new_match_scope newscope notice parent
        parent= parent_module_name pop_ephemerals push_ephemerals qualified_scope resolve_type_and_titles resource
        resource= set_facts set_match_data set_server_facts set_trusted setvar source source= to_hash
        transform_and_assert_classnames transform_setting undef_as variable_not_found warning with_global_scope
        with_guarded_scope with_local_scope with_parameter_scope without_ephemeral_scopes
      ],
      'Puppet::Parser::Resource' => UTILITIES + %i[
        << [] []= add_edge_to_stage add_scope_tags builtin? builtin_type? catalog catalog= class? collector_id
        collector_id= copy_as_resource delete each eachparam empty? encode_with environment environment= evaluate
        evaluated evaluated= evaluated? expiration expiration= expired? exported exported= exported?
        extract_parameters file file= finish finish_evaluation finished? has_key? init_with initialize_from_hash
        isomorphic? key_attributes keys kind kind= length line line= merge merge_into merge_tags_from mime
        missing_arguments name namevar new_tags offset override override= override? override_parameter parameter_name
        parameters parse_title path pos prune_parameters raw_tagged? ref render replace_sensitive_data resolve
        resource_type resource_type= scope scope= sensitive_parameters sensitive_parameters= set_parameter set_tags
        source source= split_qualified_tags? stage? strict strict= strict? support_format? tag tag_if_valid tagged?
        tags tags= title to_data_hash to_hash to_hiera_hash to_hierayaml to_manifest to_msgpack to_pson to_ral to_ref
        translated translated= translated? type uniqueness_key valid_parameter? valid_tag? validate validate_parameter
        validate_parameters validate_parameters= virtual virtual= virtual? yaml_property_munge
      ],
      'Puppet::Resource::Catalog' => %i[
        add_class add_edge add_one_resource add_relationship add_resource add_resource_after add_resource_before
        add_resource_to_graph add_resource_to_table add_vertex adjacent alias apply catalog_format catalog_format=
        catalog_uuid catalog_uuid= classes clear client_version client_version= code_id code_id= container_of
        create_resource create_resource_aliases create_transaction dependencies dependents direct_dependencies_of
        direct_dependents_of directed? downstream_from_vertex each_edge edge? edges edges_between encode_with
        environment environment= environment_instance environment_instance= expiration expiration= expired?
        fail_on_duplicate_type_and_title finalize find_cycles_in_graph from_cache from_cache= host_config host_config=
        host_config? init_with initialize_from_hash leaves make_default_resources matching_edges merge_into
        merge_tags_from metadata metadata= mime multi_vertex_component? name name= new_tags path_between
        paths_in_cycle prioritizer raw_tagged? recursive_metadata recursive_metadata= relationship_graph remove_edge!
        remove_resource remove_vertex! render report_cycles_in_graph resource resource_keys resource_refs resources
        retrieval_duration retrieval_duration= reversal server_version server_version= set_tags
        single_vertex_referring_to_self? size split_qualified_tags? stringify support_format? tag tag_if_valid tagged?
        tags tags= tarjan title_key_for_ref to_catalog to_data_hash to_dot to_dot_graph to_msgpack to_pson to_ral
        to_resource tree_from_vertex upstream_from_vertex valid_tag? version version= vertex? vertices
        virtual_not_exported? walk write_class_file write_cycles_to_graph write_graph write_resource_file
      ],
      'Puppet::Parser::Compiler' => %i[
        absolute_path? add_catalog_validator add_catalog_validators add_class add_collection add_override
        add_relationship add_resource add_resource_metaparams adderrorcontext benchmark call_function
        capitalize_qualified_name catalog classlist clear_environment code_id code_id= coerce_numeric collections
        compile context_overrides convert create_erb create_local_scope_from create_match_scope_from
        create_resource_defaults create_resource_overrides create_resource_parameter create_resources
        create_settings_scope create_settings_type default_env delete_collection deterministic_rand
        deterministic_rand_int devfail diagnostic_producer ensure_classes_with_parameters
        ensure_classes_without_parameters environment error_context evaluate_ast_node evaluate_classes
        evaluate_collections evaluate_definitions evaluate_generators evaluate_main evaluate_node_classes
        evaluate_relationships exceptwrap exit_on_fail external_call_function extract_file_line facts
        fail_on_unevaluated fail_on_unevaluated_overrides fail_on_unevaluated_resource_collections find_resource
        findresource finish get_env get_environment get_resource_parameter_value get_scope_nesting_level
        get_variable_value initvars is_boolean? is_parameter_of_resource? is_true? loaders merge_environment
        metaparams_as_data newscope node optionally_fail path_to_uri qualified_variables relationships replace_file
        resource_overrides resource_to_ptype resources rfc2396_escape runtime_issue safe_posix_fork sanitize_node
        set_env set_match_data set_node_parameters set_scope_nesting_level set_variable skip_external_facts
        symbolizehash thinmark topscope unevaluated_resources uri_encode uri_query_encode uri_to_path uri_unescape
        validate_catalog variable_bound? variable_exists? which with_context_overrides withenv
      ],
      'Puppet::Node' => %i[
        add_extra_facts add_server_facts classes classes= encode_with environment environment= environment_name
        environment_name= expiration expiration= expired? fact_merge facts has_environment_instance? init_with
        initialize_from_hash ipaddress ipaddress= merge mime name name= names parameters parameters= render sanitize
        serializable_parameters server_facts source source= split_name support_format? time to_data_hash to_msgpack
        to_pson trusted_data trusted_data=
      ],
      'Puppet::Node::Environment' => %i[
        [] check_for_reparse config_version configuration configured_path configured_path=
        conflicting_manifest_settings? each_plugin_directory empty_parse_result externalize_path full_modulepath
        known_resource_types loaders loaders= lock manifest module module_by_forge_name module_requirements modulepath
        modules modules_by_name modules_by_path name override_from_commandline override_with perform_initial_import
        resolved_path resolved_path= rich_data? rich_data_from_env_conf static_catalogs? to_sym validation_errors
        warn_about_mistaken_path with_text_domain
      ],
      'Puppet::Resource::Type' => %i[
        adderrorcontext argument_types arguments assign_defaults behaves_like child_of? clear_warnings code code=
        convert_from_ast create_params_struct debug_once definition? devfail doc doc= ensure_in_catalog error_context
        evaluate_code evaluate_parent_type exceptwrap file file= hostclass? inject_external_parameters
        instantiate_resource line line= match merge module_name name name_is_regex? namespace namesplit node?
        notice_once override override= parameter_struct parent parent= parent_scope parent_type
        resource_type_collection resource_type_collection= set_argument_types set_arguments set_name_and_namespace
        set_resource_parameters type valid_parameter? validate_resource validate_resource_hash warn_if_metaparam
        warnonce
      ],
      'Puppet::Parser::TemplateWrapper' => UTILITIES + %i[
        all_tags classes file file= has_variable? result scope script_line tags
      ],
      'Puppet.' => %i[
        [] []= alert base_context bootstrap_context clear clear_deprecation_warnings crit debug debug=
        default_basemodulepath default_cadir default_diffargs default_digest_algorithm default_file_checksum_types
        default_vendormoduledir deprecation_warning emerg err features format_backtrace format_exception
        get_deprecation_offender ignore info initialize_default_settings! initialize_facts initialize_settings
        log_and_raise log_deprecations_to_file log_exception lookup mark_context minor_version notice override
        pop_context puppet_deprecation_warning push_context push_context_global replace_settings_object restore
        rollback_context run_mode runtime send_log settings valid_digest_algorithms valid_file_checksum_types version
        version= warn_once warning
      ],
      'Puppet::Parser::Functions.' => %i[
        arity autoloader environment_module function functiondocs newfunction reset rvalue?
      ]
    }.freeze

    # Nil for a class whose methods are not listed.
    def self.of(owner) = METHODS[owner == 'Puppet::Resource' ? 'Puppet::Parser::Resource' : owner]
  end
end
