---
profile::base::owner: the platform team
