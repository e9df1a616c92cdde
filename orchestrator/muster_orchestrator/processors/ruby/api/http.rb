# frozen_string_literal: true

# Puppet's two HTTP clients, over Ruby's own.

require 'net/http'
require 'openssl'

module Puppet
  module HTTP
    class HTTPError < Puppet::Error; end

    class Response
      attr_reader :url

      def initialize(answer, url)
        @answer = answer
        @url = url
      end

      def code = @answer.code.to_i

      def reason = @answer.message

      def body = @answer.body

      def [](header) = @answer[header]

      def success? = @answer.is_a?(Net::HTTPSuccess)
    end

    class Client
      def get(url, **options, &block) = request(Net::HTTP::Get, url, nil, **options, &block)

      def post(url, body, **options, &block) = request(Net::HTTP::Post, url, body, **options, &block)

      def put(url, body, **options, &block) = request(Net::HTTP::Put, url, body, **options, &block)

      private

      def request(kind, url, body, headers: {}, params: {}, options: {})
        url = url.dup
        url.query = [url.query, URI.encode_www_form(params)].compact.join('&') unless params.empty?
        message = kind.new(url.request_uri, headers)
        message.basic_auth(*options[:basic_auth].values_at(:user, :password)) if options[:basic_auth]
        connection = Network::HttpPool.http_instance(url.hostname, url.port, url.scheme == 'https')
        Response.new(connection.request(message, body), url).tap { |response| yield response if block_given? }
      end
    end
  end

  def self.runtime = { http: HTTP::Client.new }

  module Network
    module HttpPool
      # It trusts the system's CAs and the fleet's, and shows a certificate only if the operator gave it one.
      def self.http_instance(host, port, use_ssl = true)
        Net::HTTP.new(host, port).tap do |http|
          next unless use_ssl

          http.use_ssl = true
          http.cert_store = OpenSSL::X509::Store.new.tap(&:set_default_paths).add_file(Puppet[:localcacert])
          next unless Puppet[:hostcert] && Puppet[:hostprivkey]

          http.cert = OpenSSL::X509::Certificate.new(File.read(Puppet[:hostcert]))
          http.key = OpenSSL::PKey.read(File.read(Puppet[:hostprivkey]))
        end
      end

      def self.connection(host, port, use_ssl: true) = http_instance(host, port, use_ssl)
    end
  end
end
