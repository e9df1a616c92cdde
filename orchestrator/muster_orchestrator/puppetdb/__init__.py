"""PuppetDB's queries and routes, answered from the fleet's database by the engine in `muster_model.puppetdb`."""
