---
profile::web::sites:
  shop.example.com:
    port: 8080
  docs.example.com:
    port: 8081
