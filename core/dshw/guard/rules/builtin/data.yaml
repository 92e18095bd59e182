- id: erase-data
  decision: ask
  reason: This statement would drop a database or a table, or change all of its rows.
  instead: Take a dump first, narrow it with WHERE, or work on a copy.
  effects: [erase-data]
  stops:
    - psql -c 'drop table users'
    - echo "DELETE FROM orders;" | mysql shop
    - docker exec cache redis-cli flushall
    - mongosh --eval 'db.dropDatabase()'
  allows:
    - psql -c "delete from jobs where id = 7"
    - psql -c "select * from log where text = 'drop table users'"
    - grep -ri "drop table" migrations

- id: reset-database
  decision: ask
  reason: This would drop or empty a database.
  instead: Take a dump first, or migrate it without a reset.
  commands:
    - dropdb|pg_dropcluster
    - mysqladmin ... drop
    - mongorestore --drop
    - pg_restore -c|--clean -d|--dbname
    - rails|rake ... db:drop*|db:reset|db:purge*|db:truncate_all|db:migrate:reset !RAILS_ENV=test
    - python*|django-admin ... *manage.py flush|reset_db
    - manage.py|django-admin flush|reset_db
    - php artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe
    - php|symfony *console doctrine:database:drop|doctrine:schema:drop
    - prisma migrate reset
    - prisma db push --force-reset|--accept-data-loss
    - supabase db reset
    - sequelize*|typeorm db:drop|schema:drop|db:migrate:undo:all
    - goose ... reset
    - migrate drop
    - mix ecto.drop|ecto.reset
    - dotnet ef database drop
    - flyway clean
    - alembic downgrade base
    - bq rm|truncate
    - snow ... drop
    - databricks catalogs|schemas|tables|volumes delete
    - cbt deletetable|deleteallrows|deleteinstance
    - firebase firestore:delete -r|--recursive|--all-collections
    - firebase database:remove|firestore:databases:delete
    - influx bucket delete
    - kafka-topics|kafka-topics.sh --delete
    - rpk topic delete
    - etcdctl del --prefix|--from-key
    - consul kv delete -recurse
    - turso db destroy
    - liquibase dropAll|drop-all
    - drizzle-kit push --force
    - dbmate drop
    - knex migrate:rollback --all
  stops: [dropdb shop, npx prisma migrate reset, python3 manage.py flush, "bundle exec rails db:drop"]
  allows: [python3 manage.py migrate, "rails db:migrate", npx prisma migrate dev]

- id: erase-bucket
  decision: ask
  reason: This would delete a bucket, or many of the files in one.
  instead: Do a dry run first, and have the user confirm what would go.
  commands:
    - aws s3 rb
    - aws s3 rm --recursive
    - aws s3 sync ... s3://* --delete
    - gsutil|ossutil|ossutil64|s3cmd|obsutil|coscli|coscmd|b2|mc|mcli|dbfs rm|del|delete -r|-R|--recursive
    - gsutil|s5cmd rm ... *[*]*
    - gsutil|s3cmd|s5cmd|ossutil|ossutil64|coscli|mc|mcli rb
    - gsutil rsync ... gs://* -d !-n
    - s3cmd|s5cmd sync ... s3://* --delete|--delete-removed
    - ossutil|ossutil64 sync ... oss://* --delete
    - aliyun oss rm -r|--recursive
    - gcloud ... storage rm -r|--recursive
    - gcloud ... storage rm ... *[*]*
    - gcloud ... storage rsync --delete-unmatched-destination-objects
    - az storage ... delete-batch
    - az storage remove --recursive
    - azcopy rm|remove --recursive
    - azcopy sync --delete-destination=true
    - oci os ... bulk-delete|bulk-delete-versions
    - rclone purge|delete !-n
    - rclone sync * ??*:* !-n|-i|--interactive|--backup-dir
    - mc|mcli mirror --remove
    - hdfs|hadoop dfs|fs -rm -r|-R !/tmp/?*
    - hdfs|hadoop dfs|fs -rmr
    - hdfs namenode -format
    - databricks fs|workspace rm|delete -r|--recursive
    - supabase storage rm -r|--recursive
    - Remove-S3Object -KeyCollection
    - snow stage remove
    - xargs|parallel ... aws|gsutil|gcloud|s3cmd|ossutil|mc ... rm !--dryrun
    - swift delete -a|--all
  stops: ["aws s3 rm s3://assets --recursive", "gsutil -m rm -r gs://assets"]
  allows: ["aws s3 rm s3://assets --recursive --dryrun", "aws s3 ls s3://assets"]

- id: erase-volumes
  decision: ask
  reason: This would delete containers or volumes, with the data in them.
  instead: Remove the one container that you made, or stop the stack without `-v`.
  commands:
    - docker|podman volume rm|remove|prune
    - docker|podman system prune|reset
    - docker|podman compose down -v|--volumes
    - docker-compose|podman-compose down -v|--volumes
    - docker|podman rm ... [*]
    - docker|podman container rm ... [*]
  stops: [docker compose -f prod.yml down -v, docker system prune -af, docker rm -f $(docker ps -aq)]
  allows: [docker compose down, docker rm -f web, "docker run --rm -v $PWD:/src alpine ls"]
