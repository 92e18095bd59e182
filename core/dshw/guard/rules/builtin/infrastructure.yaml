- id: destroy-stack
  decision: ask
  reason: This would tear down deployed infrastructure.
  instead: Show the user the plan, and let them apply it.
  commands:
    - terraform|tofu|terragrunt destroy
    - terraform|tofu|terragrunt apply -destroy|--destroy
    - terragrunt run-all destroy
    - terraform|tofu state rm
    - terraform|tofu workspace delete
    - pulumi destroy|down !--preview-only
    - pulumi stack rm
    - cdk|cdktf|vagrant destroy
    - serverless|sls|sst remove
    - sam delete
    - azd down
    - docker stack rm
  stops: [terraform -chdir=prod destroy, terraform apply -destroy -auto-approve, npx cdk destroy]
  allows: [terraform plan -destroy, terraform apply]

- id: delete-from-cluster
  decision: ask
  reason: This would delete a cluster, or resources in one that do not come back by themselves.
  instead: See what would go with `--dry-run=client`, and have the user confirm the context.
  commands:
    - kubectl|oc delete !pod|pods|po|pod/*|job|jobs|job/*
    - kubectl|oc delete --all|-A|--all-namespaces
    - kubectl|oc drain
    - helm uninstall|delete|del|un
    - eksctl|kind|minikube|kops delete
    - k3d cluster delete
    - kubeadm reset
    - argocd app|appset delete
    - helmfile destroy
    - flux uninstall
  stops: [kubectl -n prod delete deployment api, kubectl delete pods --all, helm uninstall shop]
  allows: [kubectl delete pod api-0, kubectl delete ns old --dry-run=client, kubectl auth can-i delete ns]

- id: delete-from-cloud
  decision: ask
  reason: This would delete a hosted resource, often with its data.
  instead: Describe the resource to the user, and let them confirm.
  commands:
    - aws * delete-*|terminate-*|purge-*|batch-delete-* !help|delete-message|delete-item|delete-object|delete-tags
    - aliyun|tccli * Delete*|Terminate*
    - gcloud|az|doctl|hcloud|oci|openstack|scw|linode-cli ... delete !help|config|list|describe|show|-h
    - az ... purge !-h
    - gh api DELETE repos/*|/repos/* !*repos/*/*/*
    - gh|glab repo|release delete
    - heroku apps:destroy|destroy|pg:reset|addons:destroy
    - fly|flyctl ... destroy
    - wrangler delete
    - wrangler d1|r2|kv|pages ... delete !object|key
    - neonctl|pscale|supabase projects|database|databases delete
    - vercel project rm|remove
    - netlify sites:delete
    - npm unpublish
    - Remove-Az*|Remove-EC2Instance|Remove-S3Bucket|Remove-RDS*|Remove-VM
  stops: [aws ec2 terminate-instances --instance-ids i-1, az group delete -n prod, gh repo delete me/shop]
  allows: [aws ec2 describe-instances, gcloud compute instances list]
